//! What passes between a viewer and its daemon, and what happens when one of them is slow or leaves.

use std::time::Duration;

use futures_util::SinkExt;
use pleat_protocol::{
    channel::MAX_FRAME_LEN,
    envelope::{CLOSE_NO_DAEMON, CLOSE_TOO_MANY_VIEWERS, route_of},
    keys::SecretKey,
};
use pleat_relay::Limits;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::{Message, protocol::frame::coding::CloseCode};

use crate::peers::{Stream, TestRelay, assert_joined};

/// 128 MiB of full frames, far more than the sockets' buffers hold. A relay that takes it all is not pushing back.
const FLOOD_FRAMES: usize = 2048;

fn full_frame(number: usize) -> Vec<u8> {
    let mut frame = vec![0; MAX_FRAME_LEN];
    frame[..size_of::<usize>()].copy_from_slice(&number.to_be_bytes());
    frame
}

/// Writes until the relay stops taking frames, and returns how many it took whole.
async fn fill(stream: &mut Stream) -> usize {
    for number in 0..FLOOD_FRAMES {
        // Being blocked has no signal. Giving up too early only makes the backlog smaller.
        match timeout(Duration::from_millis(500), stream.send(&full_frame(number))).await {
            Ok(sent) => sent.unwrap(),
            Err(_) => return number,
        }
    }
    panic!("the relay buffers without limit");
}

#[tokio::test]
async fn frames_of_every_size_pass_both_ways_unchanged() {
    let relay = TestRelay::start().await;
    let daemon = relay.daemon(&SecretKey::generate()).await;
    let (mut viewer, mut stream) = relay.join(&daemon).await;
    for len in [0, 1, 4097, MAX_FRAME_LEN] {
        let frame: Vec<u8> = (0..=250).cycle().take(len).collect();
        viewer.send(&frame).await;
        assert_eq!(stream.next().await.unwrap(), frame);
        stream.send(&frame).await.unwrap();
        assert_eq!(viewer.next().await, Ok(frame));
    }
}

#[tokio::test]
async fn each_viewer_reaches_its_own_daemon_and_no_other() {
    let relay = TestRelay::start().await;
    let (one, other) =
        (relay.daemon(&SecretKey::generate()).await, relay.daemon(&SecretKey::generate()).await);
    relay.assert_reaches(&one).await;
    relay.assert_reaches(&other).await;
    let nobody = route_of(&SecretKey::generate().public());
    assert_eq!(relay.viewer(nobody).await.next().await, Err(CLOSE_NO_DAEMON));
}

#[tokio::test]
async fn a_daemons_last_words_arrive_even_if_the_viewer_is_still_talking() {
    let relay = TestRelay::start().await;
    let daemon = relay.daemon(&SecretKey::generate()).await;
    let (mut viewer, mut stream) = relay.join(&daemon).await;
    stream.reader.stop(0u32.into()).unwrap();
    for number in 0..8 {
        stream.send(&full_frame(number)).await.unwrap();
        viewer.send(b"unheard").await;
        assert_eq!(viewer.next().await, Ok(full_frame(number)));
    }
    stream.send(b"refused").await.unwrap();
    drop(stream);
    assert_eq!(viewer.next().await, Ok(b"refused".to_vec()));
    assert_eq!(viewer.next().await, Err(CloseCode::Normal.into()));
}

#[tokio::test]
async fn a_viewers_last_words_arrive_before_its_stream_ends() {
    let relay = TestRelay::start().await;
    let daemon = relay.daemon(&SecretKey::generate()).await;
    let (mut viewer, mut stream) = relay.join(&daemon).await;
    viewer.send(b"allow").await;
    viewer.0.close(None).await.unwrap();
    assert_eq!(stream.next().await.unwrap(), b"allow");
    assert_eq!(stream.next().await, None);
}

#[tokio::test]
async fn a_stalled_viewer_holds_up_nobody_and_loses_nothing() {
    let relay = TestRelay::start().await;
    let daemon = relay.daemon(&SecretKey::generate()).await;
    let (mut stalled, mut stalled_stream) = relay.join(&daemon).await;
    let backlog = fill(&mut stalled_stream).await;

    let (mut viewer, mut stream) = relay.join(&daemon).await;
    for number in 0..32 {
        stream.send(&full_frame(number)).await.unwrap();
        assert_eq!(viewer.next().await, Ok(full_frame(number)));
    }
    for number in 0..backlog {
        assert_eq!(stalled.next().await, Ok(full_frame(number)));
    }
}

#[tokio::test]
async fn a_viewer_that_stays_stalled_is_closed() {
    let relay = TestRelay::with(Limits { write_deadline: Duration::from_secs(1), ..Limits::default() }).await;
    let daemon = relay.daemon(&SecretKey::generate()).await;
    let (_stalled, mut stream) = relay.join(&daemon).await;
    let error = loop {
        if let Err(error) = stream.send(&full_frame(0)).await {
            break error;
        }
    };
    assert!(matches!(error, quinn::WriteError::Stopped(_)), "{error}");
    relay.assert_reaches(&daemon).await;
}

#[tokio::test]
async fn a_daemon_takes_only_so_many_viewers_at_once() {
    let relay = TestRelay::start().await;
    let daemon = relay.daemon(&SecretKey::generate()).await;
    let mut seated = Vec::new();
    for _ in 0..64 {
        seated.push(relay.join(&daemon).await);
    }
    assert_eq!(relay.viewer(daemon.route).await.next().await, Err(CLOSE_TOO_MANY_VIEWERS));

    let (leaving, mut stream) = seated.pop().unwrap();
    drop(leaving);
    assert_eq!(stream.next().await, None);
    relay.assert_reaches(&daemon).await;
}

#[tokio::test]
async fn text_or_an_oversized_frame_closes_only_its_sender() {
    let relay = TestRelay::start().await;
    let daemon = relay.daemon(&SecretKey::generate()).await;
    let (mut bystander, mut bystander_stream) = relay.join(&daemon).await;
    for message in [Message::text("hello"), Message::binary(vec![0; MAX_FRAME_LEN + 1])] {
        let (mut viewer, mut stream) = relay.join(&daemon).await;
        // The relay may hang up before it has all been written.
        _ = viewer.0.send(message).await;
        assert_eq!(stream.next().await, None);
    }
    assert_joined(&mut bystander, &mut bystander_stream).await;
}

#[tokio::test]
async fn a_viewer_beyond_the_rate_is_slowed_and_loses_nothing() {
    let relay =
        TestRelay::with(Limits { kibibytes_per_second: 128.try_into().unwrap(), ..Limits::default() }).await;
    let daemon = relay.daemon(&SecretKey::generate()).await;
    let started = std::time::Instant::now();
    let (mut viewer, mut stream) = relay.join(&daemon).await;
    for number in 0..4 {
        viewer.send(&full_frame(number)).await;
        assert_eq!(stream.next().await.unwrap(), full_frame(number));
    }
    // A slow machine can only make it longer.
    assert!(started.elapsed() >= Duration::from_secs(1));
}
