// What the viewer has chosen. It lives in the URL, so a link, a reload and the back button all keep it.

// windows has the words that follow "the last", from the shortest to the longest.
export const windows = { '5m': '5 minutes', '1h': 'hour', '6h': '6 hours', '24h': '24 hours', '168h': '7 days' };
export const states = ['provisioning', 'running', 'draining', 'closing', 'closed', 'unknown'];

const defaults = { pool: '', window: '1h', state: '', filter: '', node: '', job: '' };
// The controller would refuse any other value, which would look like its failure.
const choices = { window: Object.keys(windows), state: states };
const watchers = [];

function fromURL() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(Object.entries(defaults).map(([name, usual]) => {
    const value = query.get(name) ?? usual;
    return [name, choices[name]?.includes(value) === false ? usual : value];
  }));
}

export let view = fromURL();

// watch calls back whenever one of the names has a new value.
export function watch(names, react) {
  watchers.push({ names, react });
}

function followURL() {
  const old = view;
  view = fromURL();
  for (const { names, react } of watchers) {
    if (names.some((name) => view[name] !== old[name])) react();
  }
}

export function choose(name, value) {
  if (value === view[name]) return;
  const query = new URLSearchParams(Object.entries({ ...view, [name]: value }).filter(([key, chosen]) => chosen !== defaults[key]));
  // A typed word is one step back, not one for each letter.
  const isTyping = name === 'filter' && view.filter && value;
  history[isTyping ? 'replaceState' : 'pushState'](null, '', String(query) ? `?${query}` : location.pathname);
  followURL();
}

addEventListener('popstate', followURL);
