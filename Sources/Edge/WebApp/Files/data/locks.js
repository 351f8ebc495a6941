/**
 * Does work under a lock that the tabs and the worker share. A frozen tab may hold it for good, so the work goes ahead
 * without the lock after a time. Plain HTTP has no locks, and no worker either.
 * @template Value
 * @param {string} name
 * @param {number} patienceMs
 * @param {() => Promise<Value>} work
 * @returns {Promise<Value>}
 */
export async function withLock(name, patienceMs, work) {
  if (!navigator.locks) return await work();
  const waiting = new AbortController();
  const timer = setTimeout(() => waiting.abort(), patienceMs);
  let hasBegun = false;
  try {
    return await navigator.locks.request(name, { signal: waiting.signal }, () => {
      hasBegun = true;
      clearTimeout(timer);
      return work();
    });
  } catch (error) {
    if (hasBegun) throw error;
    return await work();
  }
}
