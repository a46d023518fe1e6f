//! What a relay and a daemon say to each other, and the links and tokens that lead there.

use pleat_protocol::{
    envelope::{Claim, FromRelay, RelayInfo, Route, ToRelay},
    keys::SecretKey,
    link::PairingLink,
    message::encode,
    token::Token,
};

pub fn run(bytes: &[u8]) {
    let (key, binding) = (SecretKey::from_bytes([1; 32]), [2; 32]);
    let from_relay = FromRelay::decode(bytes);
    assert_eq!(FromRelay::decode(&encode(&from_relay)), from_relay);
    if let FromRelay::Challenge { key: challenge } = from_relay {
        Claim::prove(&key, &challenge, &binding);
    }
    if let ToRelay::Claim(claim) = ToRelay::decode(bytes) {
        assert_eq!(claim.verify(&key, &binding), None, "a proof was forged");
        claim.token.map(|token| token.signed());
    }
    _ = serde_json::from_slice::<RelayInfo>(bytes);

    let text = String::from_utf8_lossy(bytes);
    _ = text.parse::<Route>();
    _ = text.parse::<Token>().map(|token| (token.expires_at(), token.signature().len()));
    if let Some(Ok(link)) = PairingLink::from_fragment(&text) {
        link.to_url("https://relay.example");
    }
}
