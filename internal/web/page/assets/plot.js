// One plot: capacity as stacked areas, and demand as a line over them.
import { valueTicks } from './axis.js';
import { shape } from './dom.js';
import { shortNumber } from './format.js';

// A record that ends this many steps ago is not just late: the controller is no longer the active one.
const lateSteps = 3;

// layersOf lists a unit's figures as the readout shows them, the top one first.
export function layersOf(series, unit) {
  const [held, arriving, idle, busy] = ['held', 'arriving', 'idle', 'busy'].map((part) => series[`${part}_${unit}`]);
  // Work is drawn in full. In a long step the other parts may be of another moment, and get the room that is left.
  const stacked = (...parts) => held.map((whole, i) => (whole === null ? null : Math.min(whole, parts.reduce((sum, part) => sum + part[i], 0))));
  const hasSockets = unit === 'nodes' && series.demand_sockets.some(Boolean);
  return [
    hasSockets && { look: 'sockets', label: 'Queued sockets', values: series.demand_sockets },
    { look: 'queued', label: 'Queued', values: series[`demand_${unit}`] },
    { look: 'held', label: 'Held', values: held, top: held },
    { look: 'provisioning', label: 'Arriving', values: arriving, top: stacked(busy, idle, arriving) },
    { look: 'idle', label: 'Idle', values: idle, top: stacked(busy, idle) },
    { look: 'busy', label: 'Busy', values: busy, top: busy },
  ].filter(Boolean);
}

// steps traces the values, and breaks off where one is not known. With a floor, each run is an area.
function steps(values, x, y, floor) {
  let path = '';
  values.forEach((value, i) => {
    if (value === null) return;
    if ((values[i - 1] ?? null) === null) path += `M${x(i)} ${floor ?? y(value)}`;
    path += `V${y(value)}H${x(i + 1)}`;
    if (floor !== undefined && (values[i + 1] ?? null) === null) path += `V${floor}Z`;
  });
  return path;
}

// drawPlot takes shareAt, which says how far across the plot a step begins.
export function drawPlot(svg, layers, shareAt, cursor) {
  const { width, height } = svg.getBoundingClientRect();
  const ticks = valueTicks(Math.max(...layers.flatMap((layer) => layer.top ?? layer.values)), Math.max(2, height / 36));
  const x = (step) => Math.round(shareAt(step) * width);
  const y = (value) => Math.round(height * (1 - value / ticks.at(-1)));

  const grid = ticks.flatMap((tick) => [
    shape('path', { class: 'grid', d: `M0 ${y(tick) + 0.5}H${width}` }),
    shape('text', { x: -8, y: y(tick) }, shortNumber(tick)),
  ]);
  const area = (look, top) => shape('path', { class: look, d: steps(top, x, y, height) });
  const [whole, ...parts] = layers.filter((layer) => layer.top);
  // What is not known must not look like a time with no machines, or with no work.
  const unknown = whole.top.map((held, i) => (parts.some((part) => part.values[i] === null) ? held ?? ticks.at(-1) : null));
  const areas = [area(whole.look, whole.top), area('unknown', unknown), ...parts.map((part) => area(part.look, part.top))];
  if (shareAt(unknown.length + lateSteps) < 1) {
    areas.push(shape('rect', { class: 'unknown', x: x(unknown.length), width: width - x(unknown.length), height }));
  }
  const lines = layers.filter((layer) => !layer.top && layer.values.some(Boolean)).flatMap((layer) => {
    const d = steps(layer.values, x, y);
    return [shape('path', { class: 'halo', d }), shape('path', { class: layer.look, d })];
  });
  svg.replaceChildren(...grid, ...areas, ...lines);
  if (cursor !== null) svg.append(shape('path', { class: 'cursor', d: `M${(x(cursor) + x(cursor + 1)) / 2} 0V${height}` }));
}
