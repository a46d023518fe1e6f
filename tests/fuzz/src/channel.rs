//! Frames from a stranger, and then from a daemon that holds the keys and says whatever it likes.

use pleat_client::{Client, Device, Effect, Pairing, SocketId};
use pleat_protocol::{
    channel,
    keys::{PairingSecret, SecretKey},
    message::{ToDaemon, encode},
    replica::PAGE_ENTRIES,
};

const URGENT_LAST: u8 = 4;
const MAX_PLAINTEXT_LEN: usize = channel::MAX_FRAME_LEN - 16;

/// A line that begins with a brace is a whole message. Any other is the plaintext of one frame.
pub fn run(bytes: &[u8]) {
    let (key, session) = (SecretKey::from_bytes([1; 32]), "fuzzed".parse().unwrap());
    assert!(channel::accept(0, &key, bytes, [((), &PairingSecret::generate())]).is_err());

    let mut client = Client::new(Device { key: SecretKey::from_bytes([2; 32]), name: "Fuzzed".into() }, 0);
    let (daemon, socket) = (key.public(), SocketId(1));
    let machine = client.connect(0, Pairing::new(daemon, "http://127.0.0.1", None), None);
    machine.watch(Clone::clone(&session));
    machine.handle_open(0, socket);
    let first = std::iter::from_fn(|| client.poll_effect(0)).find_map(|(_, effect)| match effect {
        Effect::Send { frame, .. } => Some(frame),
        _ => None,
    });
    let (mut noise, reply) = shake_hands(&key, &first.unwrap());
    client.machine_mut(&daemon).unwrap().handle_frame(0, socket, &reply);

    for (now, line) in (0..).zip(bytes.split(|&byte| byte == b'\n')) {
        ToDaemon::decode(&encode(&ToDaemon::decode(line)));
        let mut plaintext = [if line.starts_with(b"{") { &[URGENT_LAST][..] } else { &[] }, line].concat();
        plaintext.truncate(MAX_PLAINTEXT_LEN);
        let mut frame = vec![0; plaintext.len() + 16];
        noise.write_message(&plaintext, &mut frame).unwrap();
        let machine = client.machine_mut(&daemon).unwrap();
        machine.handle_frame(now, socket, &frame);
        machine.load_older(&session, PAGE_ENTRIES);
        while client.poll_effect(now).is_some() {}
    }
}

/// With Noise alone, since our own channel sends nothing but well-formed frames.
fn shake_hands(key: &SecretKey, first: &[u8]) -> (snow::TransportState, Vec<u8>) {
    let (header, message) = first.split_at(2);
    let prologue = [b"pleat", header].concat();
    let builder = snow::Builder::new("Noise_IK_25519_ChaChaPoly_SHA256".parse().unwrap());
    let builder = builder.prologue(&prologue).unwrap().local_private_key(key.as_bytes()).unwrap();
    let (mut noise, mut reply) = (builder.build_responder().unwrap(), vec![0; 129]);
    noise.read_message(message, &mut []).unwrap();
    let len = noise.write_message(&[], &mut reply[1..]).unwrap();
    reply.truncate(1 + len);
    (noise.into_transport_mode().unwrap(), reply)
}
