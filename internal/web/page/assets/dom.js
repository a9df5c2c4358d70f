// Every string reaches the page through these, and so only ever as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const swatch = (look) => element('i', `look ${look}`);
export const mark = (level) => element('i', `mark ${level}`);

// output shows what a program wrote, if it wrote anything.
export const output = (text) => text && element('div', 'output', element('pre', '', text));

// fill leaves alone the children that are already right, so that a selection
// survives a refresh and a screen reader hears only news.
export function fill(parent, children) {
  const old = [...parent.childNodes];
  children.forEach((child, i) => {
    if (!old[i]) parent.append(child);
    else if (!old[i].isEqualNode(child)) old[i].replaceWith(child);
  });
  for (const extra of old.slice(children.length)) extra.remove();
}

// offer sets a menu's [value, label] pairs, but not while it may be open.
export function offer(select, choices, chosen) {
  if (select === document.activeElement && select.length === choices.length) return;
  fill(select, choices.map(([value, label]) => new Option(label, value)));
  select.value = chosen;
}
