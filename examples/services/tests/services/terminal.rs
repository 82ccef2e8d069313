//! The chat, in a real terminal.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use typed_agent_tests::server::{Server, eventually};

use crate::support::{calls, command, last_messages, says, stalls_after};

/// A tmux server of the test's own.
struct Tmux {
    socket: PathBuf,
    _folder: tempfile::TempDir,
}

impl Tmux {
    async fn start(server: &Server) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("tmux");
        let mut tmux = command("tmux", server);
        tmux.arg("-S").arg(&socket).args([
            "-f",
            "/dev/null",
            "set",
            "-g",
            "remain-on-exit",
            "on",
            ";",
        ]);
        tmux.args([
            "new-session",
            "-d",
            "-x",
            "200",
            "-y",
            "50",
            "env",
            env!("CARGO_BIN_EXE_chat"),
        ]);
        assert!(tmux.status().await.unwrap().success());
        Self { socket, _folder: folder }
    }

    fn run(&self, args: &[&str]) -> String {
        let output = std::process::Command::new("tmux")
            .arg("-S")
            .arg(&self.socket)
            .args(args)
            .output()
            .unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Waits until the screen, without the space that ends it, passes `check`.
    async fn until(&self, check: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let screen = self.run(&["capture-pane", "-p", "-S", "-"]);
            if check(screen.trim_end()) {
                return;
            }
            assert!(Instant::now() < deadline, "the screen stayed at:\n{screen}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    async fn press_after(&self, ending: &str, keys: &[&str]) {
        self.until(|screen| screen.ends_with(ending)).await;
        self.run(&[&["send-keys"], keys].concat());
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[tokio::test]
#[ignore = "needs tmux; run .ci/integrations"]
async fn editing_cancelling_and_approving_work_in_a_terminal() {
    let empty = || calls("empty_list", json!({}));
    let server = Server::scripted([
        stalls_after("Once upon"),
        stalls_after("Twice upon"),
        empty(),
        empty(),
        says("Gone."),
    ]);
    let tmux = Tmux::start(&server).await;

    tmux.press_after("leaves.\n>", &["a story", "Home", "Tell ", "Enter"]).await;
    tmux.press_after("Once upon", &["C-c"]).await;
    eventually("the request is cancelled", || server.connections() == 0).await;
    tmux.press_after("Cancelled.\n>", &["Up", " again", "Enter"]).await;
    tmux.press_after("Twice upon", &["C-c"]).await;
    tmux.press_after("Cancelled.\n>", &["Empty it", "Enter"]).await;
    tmux.press_after("why not]", &["C-c"]).await;
    tmux.press_after("why not]\nCancelled.\n>", &["Do empty it", "Enter"]).await;
    tmux.press_after("why not]", &["y", "Enter"]).await;
    tmux.press_after("Gone.\n>", &["C-d"]).await;
    tmux.until(|screen| screen.contains("Tokens: 90 in, 21 out.")).await;

    let messages = last_messages(&server);
    assert!(messages.contains("Tell a story again"), "{messages}");
    assert_eq!(messages.matches("Items removed").count(), 1, "{messages}");
}
