//! The list of paired devices.

use pleat_protocol::{
    Millis,
    access::{DeviceEntry, Subscription},
    id::DeviceId,
    keys::{Bytes, PublicKey},
};
use rusqlite::{OptionalExtension, Row, params};

use super::{Result, Store, from_json, to_json, unreadable};

#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    pub id: DeviceId,
    /// Whether it was paired by `pleat open`.
    pub local: bool,
    pub name: String,
    pub last_seen_at: Millis,
}

impl Store {
    /// Adds a device. A key that is already listed stays the device it was, and never loses being local.
    pub fn pair_device(&mut self, now: Millis, key: &PublicKey, name: &str, local: bool) -> Result<Device> {
        self.synced(|store| {
            store.db.execute("DELETE FROM revoked_devices WHERE key = ?1", [key.0])?;
            Ok(store.db.query_one(
                "INSERT INTO devices (id, key, name, local, paired_at, last_seen_at) VALUES (?1, ?2, ?3, ?4, ?5, ?5)
                 ON CONFLICT (key) DO UPDATE SET local = local OR ?4
                 RETURNING id, local, name, last_seen_at",
                params![DeviceId::random().as_str(), key.0, name, local, now],
                device,
            )?)
        })
    }

    pub fn device(&self, key: &PublicKey) -> Result<Option<Device>> {
        let mut select =
            self.db.prepare_cached("SELECT id, local, name, last_seen_at FROM devices WHERE key = ?1")?;
        Ok(select.query_one([key.0], device).optional()?)
    }

    pub fn device_name(&self, id: &DeviceId) -> Result<Option<String>> {
        let mut select = self.db.prepare_cached("SELECT name FROM devices WHERE id = ?1")?;
        Ok(select.query_one([id.as_str()], |row| row.get(0)).optional()?)
    }

    /// Most recently used first.
    pub fn devices(&self, is_connected: impl Fn(&PublicKey) -> bool) -> Result<Vec<DeviceEntry>> {
        let mut select = self.db.prepare(
            "SELECT id, local, name, last_seen_at, paired_at, key, subscription IS NOT NULL, push_problem
             FROM devices ORDER BY last_seen_at DESC",
        )?;
        let entries = select.query_map([], |row| {
            let Device { id, local, name, last_seen_at } = device(row)?;
            let (paired_at, connected) = (row.get(4)?, is_connected(&Bytes(row.get(5)?)));
            Ok(DeviceEntry {
                id,
                name,
                local,
                paired_at,
                last_seen_at,
                connected,
                push: row.get(6)?,
                push_problem: row.get(7)?,
            })
        })?;
        Ok(entries.collect::<rusqlite::Result<_>>()?)
    }

    /// Oldest first.
    pub fn names_paired_since(&self, since: Millis) -> Result<Vec<String>> {
        let mut select =
            self.db.prepare_cached("SELECT name FROM devices WHERE paired_at > ?1 ORDER BY paired_at")?;
        Ok(select.query_map([since], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    pub fn note_device_seen(&self, now: Millis, id: &DeviceId) -> Result<()> {
        self.db.execute(
            "UPDATE devices SET last_seen_at = max(last_seen_at, ?1) WHERE id = ?2",
            params![now, id.as_str()],
        )?;
        Ok(())
    }

    /// False if there is no such device.
    pub fn rename_device(&self, id: &DeviceId, name: &str) -> Result<bool> {
        Ok(self.db.execute("UPDATE devices SET name = ?1 WHERE id = ?2", [name, id.as_str()])? > 0)
    }

    /// Returns its key, if there was such a device.
    pub fn revoke_device(&mut self, id: &DeviceId) -> Result<Option<PublicKey>> {
        self.synced(|store| {
            let transaction = store.db.transaction()?;
            transaction.execute(
                "INSERT INTO revoked_devices SELECT key FROM devices WHERE id = ?1",
                [id.as_str()],
            )?;
            let delete = "DELETE FROM devices WHERE id = ?1 RETURNING key";
            let key = transaction.query_one(delete, [id.as_str()], |row| row.get(0)).optional()?;
            transaction.commit()?;
            Ok(key.map(Bytes))
        })
    }

    pub fn was_revoked(&self, key: &PublicKey) -> Result<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM revoked_devices WHERE key = ?1")?.exists([key.0])?)
    }

    pub fn device_count(&self) -> Result<usize> {
        Ok(self.db.query_one("SELECT count(*) FROM devices", [], |row| row.get(0))?)
    }

    /// The same one again changes nothing.
    pub fn subscribe(&self, id: &DeviceId, subscription: Option<&Subscription>) -> Result<()> {
        self.db.execute(
            "UPDATE devices SET subscription = ?1, push_problem = NULL WHERE id = ?2 AND subscription IS NOT ?1",
            params![subscription.map(to_json).transpose()?, id.as_str()],
        )?;
        Ok(())
    }

    pub fn subscription(&self, id: &DeviceId) -> Result<Option<Subscription>> {
        let select = "SELECT subscription FROM devices WHERE id = ?1 AND subscription IS NOT NULL";
        Ok(self.db.query_one(select, [id.as_str()], |row| from_json(row, 0)).optional()?)
    }

    pub fn subscribers(&self) -> Result<Vec<DeviceId>> {
        let mut select = self.db.prepare_cached("SELECT id FROM devices WHERE subscription IS NOT NULL")?;
        Ok(select.query_map([], id)?.collect::<rusqlite::Result<_>>()?)
    }

    pub fn note_push_problem(&self, id: &DeviceId, problem: Option<&str>) -> Result<()> {
        let update = "UPDATE devices SET push_problem = ?1 WHERE id = ?2 AND push_problem IS NOT ?1";
        self.db.execute(update, params![problem, id.as_str()])?;
        Ok(())
    }
}

fn id(row: &Row<'_>) -> rusqlite::Result<DeviceId> {
    row.get_ref(0)?.as_str()?.parse().map_err(unreadable)
}

fn device(row: &Row<'_>) -> rusqlite::Result<Device> {
    Ok(Device { id: id(row)?, local: row.get(1)?, name: row.get(2)?, last_seen_at: row.get(3)? })
}
