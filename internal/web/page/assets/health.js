// Whether the figures can be trusted: the connections, the banner and the alerts.
import { Refusal } from './api.js';
import { byId, element, fill, mark } from './dom.js';
import { capitalised, counted, duration, joined, moment } from './format.js';

const alertsShown = 4;

let answeredAt = null;
let lender = 'Lender';

const connection = (name, level, word) => element('li', '', mark(level), element('b', '', name), ` ${word}`);
const notice = (tone, title, text) => element('p', `notice ${tone}`, element('b', '', title), ` ${text}`);
const unknowns = () => [connection(lender, '', 'unknown'), connection('Head node', '', 'unknown')];

export function showHealth(status) {
  answeredAt = Date.now();
  lender = status.lender ?? lender;
  const isActive = status.role === 'active';
  document.body.classList.remove('stale');
  byId('why-title').textContent = 'Right now';
  byId('identity').textContent = status.version;
  fill(byId('connections'), isActive ? connectionsOf(status) : [connection('Controller', 'waiting', 'standby'), ...unknowns()]);
  fill(byId('banner'), [
    !isActive && notice('plain', 'This controller is a standby.',
      'It makes no decisions until it becomes active. If another controller is active, open that one’s page.'),
    status.dry_run && notice('plain', 'This is a dry run.', 'Nothing is borrowed or changed.'),
    status.tearing_down && notice('warn', 'Tearing down.', 'Every machine is being given back.'),
  ].filter(Boolean));
  showAlerts(status);
  const alerts = status.alerts.length > 0 && counted(status.alerts.length, 'alert');
  entitle(isActive ? alerts : 'Standby');
}

function connectionsOf({ mesos, head }) {
  const unread = joined(' and ', !head.demand_known && 'demand', !head.nodes_known && 'nodes');
  return [
    connection('Controller', 'ok', 'active'),
    mesos.subscribed ? connection(lender, 'ok', 'connected') : connection(lender, 'attention', 'disconnected'),
    unread ? connection('Head node', 'attention', `${unread} unknown`) : connection('Head node', 'ok', 'answering'),
  ];
}

function showAlerts({ alerts, time }) {
  // Those about the whole controller come first, since they explain the rest.
  const reach = (alert) => Boolean(alert.pool) + Boolean(alert.node);
  const items = alerts.toSorted((a, b) => reach(a) - reach(b)).slice(0, alertsShown).map((alert) => {
    const text = joined(': ', alert.node || alert.pool, capitalised(alert.meaning), alert.detail);
    return element('li', 'notice warn', mark('attention'),
      element('p', '', element('b', '', alert.reason), ` ${text}`),
      element('span', 'quiet', `for ${duration(Date.parse(time) - Date.parse(alert.since))}`));
  });
  if (alerts.length > alertsShown) {
    items.push(element('li', 'notice warn', `And ${counted(alerts.length - alertsShown, 'more alert')}; “hpcpool status” lists them all.`));
  }
  fill(byId('alerts'), items);
}

// showFailure greys out the last figures, which are all there is.
export function showFailure(error) {
  const [word, title, cause] = describe(error);
  const age = answeredAt ? `What is shown is from ${moment(answeredAt)}. ` : '';
  document.body.classList.add('stale');
  byId('why-title').textContent = answeredAt ? `As of ${moment(answeredAt)}` : 'Not known';
  fill(byId('connections'), [connection('Controller', 'attention', word), ...unknowns()]);
  fill(byId('banner'), [notice('bad', title, `${cause} ${age}This page keeps trying.`)]);
  fill(byId('alerts'), []);
  entitle(capitalised(word));
}

function describe(error) {
  if (!(error instanceof Refusal)) return ['unreachable', 'The controller is unreachable.', 'It has stopped, or the way to it is down.'];
  if (error.status === 401) return ['locked', 'The controller wants its token.', 'Reload, and give the token as the password.'];
  return ['not answering', 'The controller is not answering.', `${capitalised(error.message)}.`];
}

function entitle(news) {
  document.title = news ? `${news} · hpcpool` : 'hpcpool';
}
