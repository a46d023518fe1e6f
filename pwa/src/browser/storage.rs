//! The device's key, its pairings, its outboxes, the files of its drafts and what it last saw, in IndexedDB.
//!
//! Every tab shares them. So each change reads, edits and writes under one Web Lock, which also makes a tab's
//! changes land in the order it asked for them.

use std::{cell::Cell, rc::Rc};

use gloo_timers::callback::Timeout;
use idb::{Database, DatabaseEvent, Factory, ObjectStoreParams, Request, TransactionMode};
use js_sys::{Array, Promise};
use pleat_client::{Pairing, Pending};
use pleat_protocol::{
    command::Upload,
    id::CommandId,
    keys::{Bytes, PublicKey, SecretKey},
};
use serde::{Serialize, de::DeserializeOwned};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, future_to_promise};

use super::{journal, local};

const NAME: &str = "pleat";
const STORE: &str = "records";
const DEVICE_KEY: &str = "device";
const PAIRINGS_KEY: &str = "pairings";

/// A frozen tab can hold the lock, and a prompt must not wait for it for ever.
const PATIENCE_MILLIS: u32 = 5_000;

/// Each reinstall of a daemon leaves a pairing behind. The oldest go.
const MAX_PAIRINGS: usize = 32;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"], js_name = request)]
    fn request_lock(name: &str, holder: &JsValue) -> Result<Promise, JsValue>;
}

/// Storage is switched off, full or stuck. Browsers do not reliably say which.
pub struct StorageError;

impl From<idb::Error> for StorageError {
    fn from(_: idb::Error) -> Self {
        Self
    }
}

impl From<JsValue> for StorageError {
    fn from(_: JsValue) -> Self {
        Self
    }
}

/// Makes one the first time.
pub async fn device_key() -> Result<SecretKey, StorageError> {
    let create =
        |held: Option<String>| held.or_else(|| Some(Bytes(*SecretKey::generate().as_bytes()).into()));
    let key = edit(DEVICE_KEY.into(), Box::new(create)).await?.ok_or(StorageError)?;
    Ok(SecretKey::from_bytes(key.parse::<Bytes<32>>().map_err(|_| StorageError)?.0))
}

/// The one whose link was followed last comes first.
pub async fn pairings() -> Result<Vec<Pairing>, StorageError> {
    edit_list(PAIRINGS_KEY.into(), Box::new(|_| {})).await
}

pub async fn remember(pairing: Pairing, came_by_link: bool) -> Result<(), StorageError> {
    let change = move |pairings: &mut Vec<Pairing>| {
        let position = pairings.iter().position(|known| known.daemon == pairing.daemon);
        pairings.retain(|known| known.daemon != pairing.daemon);
        pairings.insert(position.filter(|_| !came_by_link).unwrap_or(0), pairing);
        pairings.truncate(MAX_PAIRINGS);
    };
    edit_list(PAIRINGS_KEY.into(), Box::new(change)).await.map(drop)
}

pub async fn unpair(daemon: PublicKey) -> Result<(), StorageError> {
    write(outbox_key(daemon), None).await?;
    let change = move |pairings: &mut Vec<Pairing>| pairings.retain(|known| known.daemon != daemon);
    edit_list(PAIRINGS_KEY.into(), Box::new(change)).await.map(drop)
}

pub async fn read(key: String) -> Option<String> {
    edit(key, Box::new(|held| held)).await.ok()?
}

pub async fn write(key: String, text: Option<String>) -> Result<(), StorageError> {
    edit(key, Box::new(|_| text)).await.map(drop)
}

/// With whatever a tab noted in the journal, and did not live to store.
pub async fn outbox(daemon: PublicKey) -> Result<Vec<Pending>, StorageError> {
    let recover = move |outbox: &mut Vec<Pending>| {
        journal::read(daemon).into_iter().for_each(|pending| add(outbox, pending));
    };
    let outbox = edit_list(outbox_key(daemon), Box::new(recover)).await?;
    outbox.iter().for_each(|pending| journal::strike(daemon, &pending.id));
    Ok(outbox)
}

pub async fn keep(daemon: PublicKey, pending: Pending) -> Result<(), StorageError> {
    let id = pending.id.clone();
    edit_list(outbox_key(daemon), Box::new(|outbox| add(outbox, pending))).await?;
    journal::strike(daemon, &id);
    local::set(&outbox_key(daemon), id.as_str());
    Ok(())
}

/// Calls `kept` whenever another tab has added to the outbox.
pub fn watch_outbox(daemon: PublicKey, kept: impl Fn() + 'static) {
    let ours = outbox_key(daemon);
    local::watch(move |key| _ = (key == ours).then(&kept));
}

pub async fn forget(daemon: PublicKey, id: CommandId) -> Result<(), StorageError> {
    journal::strike(daemon, &id);
    let change = move |outbox: &mut Vec<Pending>| outbox.retain(|pending| pending.id != id);
    edit_list(outbox_key(daemon), Box::new(change)).await.map(drop)
}

/// Returns the files as they now stand.
pub async fn edit_files(key: String, change: ListEdit<Upload>) -> Result<Vec<Upload>, StorageError> {
    edit_list(key, change).await
}

fn add(outbox: &mut Vec<Pending>, pending: Pending) {
    if outbox.iter().all(|other| other.id != pending.id) {
        outbox.push(pending);
    }
}

fn outbox_key(daemon: PublicKey) -> String {
    format!("outbox/{daemon}")
}

type ListEdit<T> = Box<dyn FnOnce(&mut Vec<T>)>;
type Edit = Box<dyn FnOnce(Option<String>) -> Option<String>>;

pub async fn edit_list<T: Serialize + DeserializeOwned + 'static>(
    key: String,
    change: ListEdit<T>,
) -> Result<Vec<T>, StorageError> {
    let result = Rc::new(Cell::new(Vec::new()));
    let edited = result.clone();
    let change = move |held: Option<String>| {
        let mut list: Vec<T> =
            held.and_then(|json| pleat_protocol::json::read(json.as_bytes())).unwrap_or_default();
        change(&mut list);
        let json = serde_json::to_string(&list).ok().filter(|_| !list.is_empty());
        edited.set(list);
        json
    };
    edit(key, Box::new(change)).await?;
    Ok(result.take())
}

/// Returns the record as it now stands.
pub async fn edit(key: String, change: Edit) -> Result<Option<String>, StorageError> {
    let holder = Closure::once_into_js(move || {
        future_to_promise(async move {
            edit_locked(&key, change).await.map(JsValue::from).map_err(|StorageError| JsValue::NULL)
        })
    });
    let edited = request_lock(NAME, &holder)?;
    let mut timer = None;
    let too_late = Promise::new(&mut |_, reject| {
        timer = Some(Timeout::new(PATIENCE_MILLIS, move || _ = reject.call0(&JsValue::NULL)));
    });
    Ok(JsFuture::from(Promise::race(&Array::of2(&edited, &too_late))).await?.as_string())
}

/// The database is open only for this long, so that no tab ever blocks a newer app's upgrade of it.
async fn edit_locked(key: &str, change: Edit) -> Result<Option<String>, StorageError> {
    let database = open().await?;
    let transaction = database.transaction(&[STORE], TransactionMode::ReadWrite);
    // Closing waits for the transaction.
    database.close();
    let transaction = transaction?;
    let (store, key) = (transaction.object_store(STORE)?, JsValue::from_str(key));
    let held = store.get(key.clone())?.await?.and_then(|value| value.as_string());
    let edited = change(held.clone());
    match &edited {
        _ if edited == held => {}
        Some(text) => _ = store.put(&JsValue::from_str(text), Some(&key))?,
        None => _ = store.delete(key)?,
    }
    if transaction.await?.is_committed() { Ok(edited) } else { Err(StorageError) }
}

async fn open() -> Result<Database, StorageError> {
    let mut request = Factory::new()?.open(NAME, Some(1))?;
    request.on_upgrade_needed(|event| {
        _ = event.database().and_then(|it| it.create_object_store(STORE, ObjectStoreParams::new()));
    });
    // The library's own future never frees these callbacks.
    let opened = Promise::new(&mut |resolve, reject| {
        request.on_success(move |_| _ = resolve.call0(&JsValue::NULL));
        request.on_error(move |_| _ = reject.call0(&JsValue::NULL));
    });
    JsFuture::from(opened).await?;
    Ok(request.database()?)
}
