// What this browser remembers. A browser may refuse to store anything, and the console then works without.

/** @param {string} name */
export function recalled(name) {
  try {
    return sessionStorage.getItem(`facewire.${name}`) ?? localStorage.getItem(`facewire.${name}`);
  } catch {
    return null;
  }
}

/** Null forgets it. @param {string} name @param {string | null} value @param {boolean} [lasting] */
export function remember(name, value, lasting = true) {
  try {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(`facewire.${name}`);
    if (value !== null) (lasting ? localStorage : sessionStorage).setItem(`facewire.${name}`, value);
  } catch {
    // It holds until the page is closed.
  }
}
