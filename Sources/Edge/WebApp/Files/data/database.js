const NAME = "tocsin";
const FORMAT = 2;

/** @typedef {Record<"settings" | "changes" | "outbox", IDBObjectStore>} Stores */

/** @type {Promise<IDBDatabase> | undefined} */
let connection;

/**
 * @template Value
 * @param {IDBRequest<Value>} request
 * @returns {Promise<Value>}
 */
export function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/**
 * A position from which the feed is read anew.
 * @returns {Position}
 */
export function freshPosition() {
  return { epoch: crypto.getRandomValues(new Uint32Array(2)).join(""), isRebuilding: true };
}

/** @param {IDBDatabase} database */
function createStores(database) {
  database.createObjectStore("settings");
  database.createObjectStore("changes");
  database.createObjectStore("outbox", { keyPath: "id", autoIncrement: true });
}

/**
 * The cursor of format 1 may have passed incidents that were not kept, so the feed is read anew. The copy stays readable
 * meanwhile, and the outbox is sent as it is.
 * @param {IDBObjectStore} settings
 */
function migrateFormat1(settings) {
  const position = settings.get("position");
  position.onsuccess = () => position.result && settings.put(freshPosition(), "position");
}

async function connect() {
  const request = indexedDB.open(NAME, FORMAT);
  request.onupgradeneeded = ({ oldVersion }) => {
    if (oldVersion === 0) createStores(request.result);
    else migrateFormat1(/** @type {IDBTransaction} */ (request.transaction).objectStore("settings"));
  };
  try {
    const database = await result(request);
    database.onversionchange = database.onclose = () => {
      database.close();
      connection = undefined;
    };
    return database;
  } catch (error) {
    connection = undefined;
    if (request.error?.name !== "VersionError") throw error;
    throw new Error("The data on this device is from a newer Tocsin, and was left as it is. Upgrade the server.");
  }
}

/**
 * All that `work` wrote is stored when this returns, and none of it when this throws. It may await only requests.
 * @template Value
 * @param {"readonly" | "readwrite"} mode
 * @param {(keyof Stores)[]} names
 * @param {(stores: Stores) => Value | Promise<Value>} work
 * @returns {Promise<Value>}
 */
export async function transaction(mode, names, work) {
  const active = (await (connection ??= connect())).transaction(names, mode);
  const end = new Promise((resolve, reject) => {
    active.oncomplete = resolve;
    active.onabort = () => reject(active.error ?? new Error("The browser's storage failed."));
  });
  const stores = /** @type {Stores} */ (Object.fromEntries(names.map((name) => [name, active.objectStore(name)])));
  const run = async () => {
    try {
      return await work(stores);
    } catch (error) {
      if (!active.error) active.abort();
      throw error;
    }
  };
  return (await Promise.all([run(), end]))[0];
}

/**
 * @template {keyof Settings} Name
 * @param {Name} name
 * @returns {Promise<Settings[Name] | undefined>}
 */
export function setting(name) {
  return transaction("readonly", ["settings"], ({ settings }) => result(settings.get(name)));
}

/**
 * Does nothing after a sign-out, so that work which was under way leaves nothing behind.
 * @template {keyof Settings} Name
 * @param {Name} name
 * @param {Settings[Name] | undefined} value
 */
export function saveSetting(name, value) {
  return transaction("readwrite", ["settings"], async ({ settings }) => {
    if (await result(settings.get("session"))) settings.put(value, name);
  });
}

export async function deleteDatabase() {
  await result(indexedDB.deleteDatabase(NAME));
}
