// Demand against capacity. A head asks in cores or in whole nodes, so each has a plot.
import { drawTimeAxis, rangeOf } from './axis.js';
import { byId, element, fill, shape, swatch } from './dom.js';
import { capitalised, duration, moment, number } from './format.js';
import { drawPlot, layersOf } from './plot.js';

const chart = byId('chart');
const axis = element('div', 'time-axis');
const plots = ['cores', 'nodes'].map((unit) => {
  const svg = shape('svg', { 'aria-hidden': true });
  const readout = element('ul', 'readout');
  chart.append(element('div', 'lane unit', element('h3', '', capitalised(unit)), element('div', 'plot', svg), readout));
  return { unit, svg, readout };
});
axis.ariaHidden = 'true';
chart.append(element('div', 'lane', axis));

let history = null;
// pointedAt is the time whose figures are read out, or null for the latest.
let pointedAt = null;

export function showChart(reply) {
  history = reply;
  draw();
}

function draw() {
  const count = history?.series.held_cores.length ?? 0;
  chart.hidden = count === 0;
  byId('no-samples').hidden = count > 0;
  byId('moment').textContent = '';
  if (count === 0) return;

  const { series } = history;
  const range = rangeOf(history);
  const [start, step] = [Date.parse(series.start), series.step_seconds * 1000];
  const cursor = pointedAt === null ? null : Math.min(count - 1, Math.max(0, Math.floor((pointedAt - start) / step)));
  const read = cursor ?? count - 1;
  for (const { unit, svg, readout } of plots) {
    const layers = layersOf(series, unit);
    drawPlot(svg, layers, (i) => range.share(start + i * step), cursor);
    fill(readout, layers.map(({ look, label, values }) =>
      element('li', '', swatch(look), label, element('b', '', values[read] === null ? 'not known' : number(values[read])))));
  }
  drawTimeAxis(axis, range);
  const when = moment(start + read * step);
  byId('moment').textContent = step > 1000 ? `Peaks of the ${duration(step)} from ${when}` : `At ${when}`;
}

function pointAt(time) {
  // Figures are announced only while someone is stepping through them.
  chart.ariaLive = time !== null && document.activeElement === chart ? 'polite' : 'off';
  pointedAt = time;
  draw();
}

chart.addEventListener('pointermove', ({ clientX }) => {
  const { left, width } = plots[0].svg.getBoundingClientRect();
  const { start, end } = rangeOf(history);
  const share = (clientX - left) / width;
  pointAt(share >= 0 && share <= 1 ? start + share * (end - start) : null);
});
chart.addEventListener('pointerleave', () => pointAt(null));
chart.addEventListener('blur', () => pointAt(null));
chart.addEventListener('keydown', (event) => {
  const { start, end } = rangeOf(history);
  const stride = history.series.step_seconds * 1000 * (event.shiftKey ? 10 : 1);
  const from = pointedAt ?? end;
  const to = { ArrowLeft: from - stride, ArrowRight: from + stride, Home: start, End: end, Escape: end }[event.key];
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  pointAt(to >= end ? null : Math.max(start, to));
});
new ResizeObserver(() => history && requestAnimationFrame(draw)).observe(chart);
