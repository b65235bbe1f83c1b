// What the page shows is in its address, as in #q=gpu=3&outcome=failed, so that a link carries it
// and Back undoes it. Controls only change the address, and views follow it.

const followers = [];
const currentAddress = () => new URLSearchParams(location.hash.slice(1));

/**
 * Calls `show` with the values of some keys, now and whenever they change. An absent key is "".
 * `place` is the element that a link scrolls to, if one of these keys was the last to change.
 */
function follow(keys, show, place) {
  let shown;
  const update = () => {
    const address = currentAddress();
    const values = keys.map((key) => address.get(key) ?? "");
    if (shown?.every((value, index) => value === values[index])) return;
    shown = values;
    return show(...values);
  };
  followers.push({ keys, update, place });
  return update();
}

const updateViews = () => Promise.all(followers.map(({ update }) => update()));

function spellAddress(entries) {
  const encode = (text) =>
    encodeURIComponent(text.toWellFormed()).replace(/%2F|%3A|%2C/g, decodeURIComponent);
  const pairs = entries.map(
    ([key, text]) => `${encode(key)}=${encode(text).replaceAll("%3D", "=")}`,
  );
  return `#${pairs.join("&")}`;
}

/** Changes some keys, and moves them to the end. An empty value removes its key. */
function navigate(changes, { replace = false } = {}) {
  const address = currentAddress();
  if (Object.entries(changes).every(([key, text]) => text === (address.get(key) ?? ""))) return;
  const kept = [...address].filter(([key]) => !Object.hasOwn(changes, key));
  const entries = [...kept, ...Object.entries(changes)].filter(([, text]) => text);
  history[replace ? "replaceState" : "pushState"]("visited", "", spellAddress(entries));
  updateViews();
}

function scrollToPlaceOf(address) {
  const placeOf = ([key, text]) =>
    followers.find(({ keys, place }) => place && keys.includes(key))?.place ??
    document.getElementById(key === "at" ? text : key);
  [...address].map(placeOf).findLast(Boolean)?.scrollIntoView();
}

// A link within the page adds to the address, where the browser would replace it.
document.addEventListener("click", (event) => {
  const target = event.target.closest("a[href^='#']")?.hash.slice(1);
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const changes = new URLSearchParams(target.includes("=") ? target : { at: target });
  navigate(Object.fromEntries(changes));
  scrollToPlaceOf(changes);
});

// After Back or Forward the browser scrolls by itself. It cannot for a pasted address.
addEventListener("hashchange", async () => {
  await updateViews();
  if (!history.state) scrollToPlaceOf(currentAddress());
});
