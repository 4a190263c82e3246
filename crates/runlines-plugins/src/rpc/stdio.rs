use runlines_agent::process::LineProcess;

use super::inbox::TaskChannels;

/// Writes and reads at once: a child that cannot write its answers stops reading.
pub(super) async fn serve(mut process: LineProcess, channels: TaskChannels) {
    let TaskChannels { inbox, mut posted, stop } = channels;
    let mut input = process.take_input();
    let writing = async move {
        while let Some(message) = posted.recv().await {
            input.send(&message).await;
        }
    };
    let reading = async {
        loop {
            match process.receive().await {
                Ok(line) => inbox.deliver(&String::from_utf8_lossy(&line)),
                Err(error) => return inbox.end(error.to_string()),
            }
        }
    };
    tokio::select! { () = writing => {}, () = reading => {}, () = stop.cancelled() => {} }
    process.close().await;
}
