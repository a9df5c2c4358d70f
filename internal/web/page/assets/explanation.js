// The present decision, in the controller's own sentences.
import { byId, element, fill } from './dom.js';
import { capitalised } from './format.js';
import { mark } from './health.js';

const urgency = ['ok', 'waiting', 'attention'];
const levelWords = { waiting: 'waiting', attention: 'needs attention' };

const leadingFacts = 2;

const typed = /('hpcpool [^']{1,300}'|--[a-z][a-z-]{1,30})/;

// A command can be selected with one click, and no line breaks inside a flag.
const code = (text) => (text.startsWith("'") ? element('code', 'command', text.slice(1, -1)) : element('code', '', text));

const sentence = (className, text) => element('p', className, ...text.split(typed).map((part, i) => (i % 2 ? code(part) : part)));

function article({ kind, name, level, headline, facts, remedies }) {
  const title = [name ? `${capitalised(kind)} ${name}` : capitalised(kind), levelWords[level]].filter(Boolean).join(' · ');
  return element('article', '',
    element('h3', '', mark(level), title),
    element('p', 'headline', headline),
    ...(byId('details').checked ? facts : facts.slice(0, leadingFacts)).map((fact) => sentence('fact', fact)),
    ...remedies.map((remedy) => sentence('remedy', remedy)));
}

export function showExplanation(explanation, poolName) {
  const matters = ({ kind, name, pool, level }) => {
    const about = kind === 'pool' ? name : pool;
    return kind === 'controller' ? level !== 'ok' : !poolName || !about || about === poolName;
  };
  const sections = explanation.sections.filter(matters).sort((a, b) => urgency.indexOf(b.level) - urgency.indexOf(a.level));
  fill(byId('explanation'), sections.length > 0 ? sections.map(article) : [element('p', 'empty', 'No decisions are being made here.')]);
}
