#!/usr/bin/env python3
"""Times a crate of N tools and one agent, with typed-agent's macros and with rig's.

Prints a Markdown table of the median CPU seconds that cargo and its children use.
Dependencies are built first, and are not timed.
"""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

CORE = Path(__file__).resolve().parents[2] / "agent-core"
# The dev profile under another name, so that it locks out no other build in a shared target folder.
PROFILE = "compile-bench"
# Each tool takes three of these, so that no two of the first 125 have the same signature.
TYPES = ["String", "u32", "Option<bool>", "Vec<String>", "f64"]

TOOL = """
/// Looks up record {index}.
#[{attribute}]
async fn tool_{index}(
    /// The first filter.
    first: {first},
    /// The second filter.
    second: {second},
    /// The third filter.
    third: {third},
) -> Result<String, {error}> {{
    Ok(format!("{mark} {{first:?}} {{second:?}} {{third:?}}"))
}}
"""


@dataclass(frozen=True)
class Framework:
    name: str
    dependency: str
    attribute: str
    error: str
    entry: str
    program: str


FRAMEWORKS = [
    Framework(
        name="typed-agent",
        dependency=f"typed-agent = {{ path = '{CORE}' }}",
        attribute="typed_agent::tool",
        error="typed_agent::ToolError",
        entry="tool_{index}, ",
        program="""
#[typed_agent::agent(model = "openai-chat:none", tools = [TOOLS])]
struct Bench;

fn main() {
    std::hint::black_box(Bench::build().is_ok());
}
""",
    ),
    Framework(
        name="rig",
        dependency='rig = { version = "=0.46.0", default-features = false, features = ["agent", "derive", "reqwest"] }',
        attribute="rig::rig_tool",
        error="rig::tool::ToolExecutionError",
        entry=".tool(Tool{index})",
        program="""
fn main() {
    let client = rig::providers::openai::OpenAIConfig::new("none").client();
    std::hint::black_box(rig::AgentBuilder::new(client.chat("none"))TOOLS.build());
}
""",
    ),
]


def source(framework: Framework, count: int, edit: int) -> str:
    """The crate's code. `edit` changes one string in the body of the first tool."""
    tools = (
        TOOL.format(
            index=index,
            attribute=framework.attribute,
            error=framework.error,
            first=TYPES[index % 5],
            second=TYPES[index // 5 % 5],
            third=TYPES[index // 25 % 5],
            mark=f"{edit if index == 0 else index:04}",
        )
        for index in range(count)
    )
    entries = "".join(framework.entry.format(index=index) for index in range(count))
    return "".join(tools) + framework.program.replace("TOOLS", entries)


def cpu_seconds(crate: Path, arguments: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = ["cargo", *arguments, "--quiet", "--profile", PROFILE]
    subprocess.run(command, cwd=crate, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(framework: Framework, count: int, runs: int, folder: Path, builds: bool) -> list[float]:
    crate = folder / framework.name
    (crate / "src").mkdir(parents=True, exist_ok=True)
    package = f"compile-bench-{framework.name}"
    (crate / "Cargo.toml").write_text(
        f'[package]\nname = "{package}"\nversion = "0.0.0"\nedition = "2024"\n\n'
        f"[dependencies]\n{framework.dependency}\n\n"
        f'[profile.{PROFILE}]\ninherits = "dev"\n\n'
        f'[profile.{PROFILE}.package."*"]\ndebug = false\n\n[workspace]\n'
    )
    edit = 0

    def after_edit(arguments: list[str]) -> float:
        nonlocal edit
        edit += 1
        (crate / "src/main.rs").write_text(source(framework, count, edit))
        return cpu_seconds(crate, arguments)

    def median(arguments: list[str]) -> float:
        after_edit(arguments)
        return statistics.median(after_edit(arguments) for _ in range(runs))

    from_scratch = [
        "--config",
        f"profile.{PROFILE}.package.{package}.incremental=false",
    ]
    checks = [median(["check", *from_scratch]), median(["check"])]
    return [*checks, median(["build"])] if builds else checks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--builds", action="store_true", help="also time `cargo build`")
    options = parser.parse_args()
    columns = ["Full check", "Check after an edit"]
    if options.builds:
        columns.append("Build after an edit")
    print(f"| Tools | Framework | {' | '.join(columns)} |")
    print("|---:|---|" + "---:|" * len(columns))
    with tempfile.TemporaryDirectory() as folder:
        for count in options.tools:
            for framework in FRAMEWORKS:
                times = measure(framework, count, options.runs, Path(folder), options.builds)
                cells = " | ".join(f"{seconds:.2f} s" for seconds in times)
                print(f"| {count} | {framework.name} | {cells} |", flush=True)
    print(f"\nLoad average at the end: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
