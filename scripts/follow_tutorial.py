"""Follows the tutorial outside the checkout: writes its files, runs its commands, and checks what it says they print."""

import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
# A block, and the first sentence after it.
BLOCK = re.compile(r"```(\w+)[^\n]*\n(.*?)```\n(?=\n(.*?(?:\.\s|```)))", re.DOTALL)


def run(command: str, sentence: str, crate: Path, servers: ExitStack) -> None:
    process = subprocess.Popen(f"exec {command}", shell=True, cwd=crate, stdout=subprocess.PIPE, text=True)
    assert process.stdout is not None
    if sentence.startswith("Once it is"):
        servers.callback(process.kill)
        printed = process.stdout.readline()
    else:
        printed = process.stdout.read()
        if process.wait() != 0:
            raise SystemExit(f"`{command}` failed:\n{printed}")
    print(printed)
    for promised in re.findall(r"`([^`]+)`", sentence):
        if promised not in printed:
            raise SystemExit(f"`{command}` did not print `{promised}`")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        (Path(folder) / "typed-agent").symlink_to(REPOSITORY)
        crate = Path(folder) / "helpdesk"
        for language, text, sentence in BLOCK.findall((REPOSITORY / "agent-core/guide/tutorial.md").read_text()):
            if language == "toml":
                # Without debug information and at our versions, it shares dependencies with the other checks.
                (crate / "Cargo.toml").write_text(text + '\n[profile.dev.package."*"]\ndebug = false\n')
                shutil.copy(REPOSITORY / "Cargo.lock", crate)
            elif language == "rust":
                path = crate / text.splitlines()[0].removeprefix("// ")
                path.parent.mkdir(exist_ok=True)
                path.write_text(text)
            elif not crate.exists():
                subprocess.run(text, shell=True, cwd=folder, check=True)
            else:
                run(text, sentence, crate, servers)


if __name__ == "__main__":
    main()
