use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::keys::{PairingSecret, SecretKey};

struct Pair {
    device: Channel,
    daemon: Channel,
}

fn connect(
    offered: Option<&PairingSecret>,
    known: &[PairingSecret],
) -> Result<(Pair, Option<usize>), HandshakeError> {
    let (device_key, daemon_key) = (SecretKey::generate(), SecretKey::generate());
    let (initiator, opening) = Initiator::start(&device_key, &daemon_key.public(), offered)?;
    match accept(0, &daemon_key, &opening, known.iter().enumerate()) {
        Ok(accepted) => {
            assert_eq!(accepted.device, device_key.public());
            let device = initiator.finish(0, &accepted.reply)?;
            Ok((Pair { device, daemon: accepted.channel }, accepted.paired_by))
        }
        Err(error) => Err(initiator.finish(0, &error.to_frame()).err().unwrap()),
    }
}

fn pair() -> Pair {
    connect(None, &[]).unwrap().0
}

fn frames(channel: &mut Channel, now: Millis) -> Vec<Vec<u8>> {
    std::iter::from_fn(|| channel.poll_frame(now)).collect()
}

fn deliver(frames: &[Vec<u8>], to: &mut Channel, now: Millis) -> Vec<Vec<u8>> {
    frames.iter().filter_map(|frame| to.handle_frame(now, frame).unwrap()).collect()
}

impl Pair {
    /// Runs the link until it is quiet, and returns what the device received.
    fn settle(&mut self, now: Millis) -> Vec<Vec<u8>> {
        let mut received = Vec::new();
        loop {
            deliver(&frames(&mut self.device, now), &mut self.daemon, now);
            let down = frames(&mut self.daemon, now);
            if down.is_empty() {
                return received;
            }
            received.extend(deliver(&down, &mut self.device, now));
        }
    }
}

/// Bytes that do not compress.
fn noise(len: usize) -> Vec<u8> {
    let mut state = 0x9E37_79B9_7F4A_7C15_u64;
    let next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state.to_be_bytes()[0]
    };
    std::iter::repeat_with(next).take(len).collect()
}

#[test]
fn pairing_finds_the_secret_that_was_used_and_takes_no_other() {
    let known = [PairingSecret::generate(), PairingSecret::generate()];
    assert_eq!(connect(Some(&known[1]), &known).unwrap().1, Some(1));
    assert_eq!(connect(Some(&PairingSecret::generate()), &known).err(), Some(HandshakeError::Rejected));
}

#[test]
fn a_daemon_with_another_key_or_a_changed_header_cannot_answer() {
    let (daemon, secret) = (SecretKey::generate(), PairingSecret::generate());
    let (_, opening) = Initiator::start(&SecretKey::generate(), &daemon.public(), Some(&secret)).unwrap();
    let answer = |key, frame: &[u8]| accept(0, key, frame, [((), &secret)]).err();
    let impostor = SecretKey::generate();
    assert_eq!(answer(&impostor, &opening), Some(HandshakeError::Rejected));
    assert_eq!(answer(&daemon, &[&[1, 0], &opening[2..]].concat()), Some(HandshakeError::Rejected));
    assert_eq!(answer(&daemon, &[&[2, 1], &opening[2..]].concat()), Some(HandshakeError::Version));
    assert_eq!(answer(&daemon, &opening), None);
}

#[test]
fn an_altered_repeated_or_reordered_frame_is_refused() {
    let two_frames = || {
        let mut pair = pair();
        pair.device.send(b"first".to_vec()).unwrap();
        pair.device.send(b"second".to_vec()).unwrap();
        (frames(&mut pair.device, 0), pair.daemon)
    };
    let (mut sent, mut daemon) = two_frames();
    sent[0][3] ^= 1;
    assert_eq!(daemon.handle_frame(0, &sent[0]), Err(ChannelError::Forged));

    let (sent, mut daemon) = two_frames();
    assert_eq!(daemon.handle_frame(0, &sent[0]), Ok(Some(b"first".to_vec())));
    assert_eq!(daemon.handle_frame(0, &sent[0]), Err(ChannelError::Forged));

    let (sent, mut daemon) = two_frames();
    assert_eq!(daemon.handle_frame(0, &sent[1]), Err(ChannelError::Forged));
}

#[test]
fn a_small_message_overtakes_a_download() {
    let mut pair = pair();
    let blob = noise(200_000);
    pair.daemon.send_bulk(Packed::new(&blob)).unwrap();
    let in_flight = frames(&mut pair.daemon, 0);
    assert_eq!(in_flight.len(), 2);
    pair.daemon.send(b"stopped".to_vec()).unwrap();
    deliver(&in_flight, &mut pair.device, 0);
    assert_eq!(pair.settle(0), [b"stopped".to_vec(), blob]);
}

/// The most chunks ever in flight, on a link that carries one each `chunk_time`.
fn most_in_flight(chunk_time: Millis) -> usize {
    let mut pair = pair();
    pair.daemon.send_bulk(Packed::new(&noise(100 * CHUNK_LEN))).unwrap();
    let (mut link, mut most, mut now) = (VecDeque::from(frames(&mut pair.daemon, 0)), 0, 0);
    while let Some(frame) = link.pop_front() {
        now += chunk_time;
        deliver(&[frame], &mut pair.device, now);
        deliver(&frames(&mut pair.device, now), &mut pair.daemon, now);
        link.extend(frames(&mut pair.daemon, now));
        most = most.max(link.len());
    }
    most
}

#[test]
fn about_half_a_second_of_a_download_is_in_flight() {
    assert_eq!(most_in_flight(330), 2);
    assert_eq!(most_in_flight(20), 26);
}

#[test]
fn a_quiet_link_is_pinged_and_a_silent_one_is_given_up() {
    let mut pair = pair();
    pair.device.handle_timeout(3_000).unwrap();
    pair.settle(3_000);
    assert_eq!(pair.device.deadline(), 6_000);

    // Even a timer that fires a minute late asks before it gives up.
    pair.device.handle_timeout(66_000).unwrap();
    assert_eq!(frames(&mut pair.device, 66_000).len(), 1);
    assert_eq!(pair.device.handle_timeout(70_999), Ok(()));
    assert_eq!(pair.device.handle_timeout(71_000), Err(ChannelError::Dead));
}

#[test]
fn a_slow_upload_is_not_mistaken_for_a_dead_link() {
    let mut pair = pair();
    pair.device.send(noise(20 * CHUNK_LEN)).unwrap();
    for (frame, now) in frames(&mut pair.device, 0).into_iter().zip((1_000..).step_by(1_000)) {
        deliver(&[frame], &mut pair.daemon, now);
        deliver(&frames(&mut pair.daemon, now), &mut pair.device, now);
        assert_eq!(pair.device.handle_timeout(now), Ok(()));
    }
}

#[test]
fn the_size_limit_holds_for_plain_and_compressed_messages() {
    let receive = |send: fn(&mut Channel, usize), len| {
        let mut pair = pair();
        pair.daemon.limit_incoming(20_000);
        send(&mut pair.device, len);
        frames(&mut pair.device, 0).iter().try_for_each(|frame| pair.daemon.handle_frame(0, frame).map(drop))
    };
    let plain = |channel: &mut Channel, len| channel.send(vec![0; len]).unwrap();
    let packed = |channel: &mut Channel, len| channel.send_bulk(Packed::new(&vec![0; len])).unwrap();
    assert_eq!(receive(plain, 20_000), Ok(()));
    assert_eq!(receive(plain, 20_001), Err(ChannelError::TooLarge));
    assert_eq!(receive(packed, 20_000), Ok(()));
    assert_eq!(receive(packed, 20_001), Err(ChannelError::BadCompression));
}

#[test]
fn a_message_may_be_16_mib_and_a_reader_may_fall_32_mib_behind() {
    let mut daemon = pair().daemon;
    let sent = [(16 << 20) + 1, 16 << 20, 16 << 20, 1].map(|len| daemon.send(vec![0; len]));
    assert_eq!(sent, [Err(ChannelError::TooLarge), Ok(()), Ok(()), Err(ChannelError::TooSlow)]);
}

#[test]
fn the_daemon_pings_after_20_seconds_and_gives_up_40_later() {
    let mut daemon = pair().daemon;
    let steps = [19_999, 20_000, 59_999, 60_000]
        .map(|now| (daemon.handle_timeout(now), frames(&mut daemon, now).len()));
    assert_eq!(steps, [(Ok(()), 0), (Ok(()), 1), (Ok(()), 0), (Err(ChannelError::Dead), 0)]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn each_lane_delivers_its_messages_whole_and_in_order(
        messages in prop::collection::vec((any::<bool>(), prop_oneof![0..40_usize, 8_189..8_195_usize, 0..40_000_usize]), 1..8),
    ) {
        let mut pair = pair();
        let messages: Vec<_> = messages.into_iter().map(|(bulk, len)| [vec![u8::from(bulk)], noise(len)].concat()).collect();
        for message in &messages {
            match message[0] {
                0 => pair.daemon.send(message.clone()).unwrap(),
                _ => pair.daemon.send_bulk(Packed::new(message)).unwrap(),
            }
        }
        let mut urgent_first = messages;
        urgent_first.sort_by_key(|message| message[0]);
        prop_assert_eq!(pair.settle(0), urgent_first);
    }

    #[test]
    fn garbage_is_refused_at_every_step(garbage in prop::collection::vec(any::<u8>(), 0..200), header in 0..3_u8) {
        let key = SecretKey::generate();
        let opening = [&[1, header], garbage.as_slice()].concat();
        prop_assert!(accept(0, &key, &opening, [((), &PairingSecret::generate())]).is_err());
        let (initiator, _) = Initiator::start(&SecretKey::generate(), &key.public(), None).unwrap();
        prop_assert!(initiator.finish(0, &opening[1..]).is_err());
        prop_assert!(pair().daemon.handle_frame(0, &garbage).is_err());
    }
}
