// One section of an explanation, in the controller's own sentences.
import { get, Refusal } from './api.js';
import { element, mark, output } from './dom.js';
import { capitalised, joined } from './format.js';

const urgency = ['ok', 'waiting', 'attention'];
const levelWords = { waiting: 'waiting', attention: 'needs attention' };

const typed = /('hpcpool [^']{1,300}'|--[a-z][a-z-]{1,30})/;

export const urgentFirst = (a, b) => urgency.indexOf(b.level) - urgency.indexOf(a.level);

// A command can be selected with one click, and no line breaks inside a flag.
const code = (text) => (text.startsWith("'") ? element('code', 'command', text.slice(1, -1)) : element('code', '', text));

const sentence = (className, text) => element('p', className, ...text.split(typed).map((part, i) => (i % 2 ? code(part) : part)));

export function article(section) {
  const { kind, name, level, headline, facts, remedies } = section;
  return element('article', 'section',
    element('h3', '', mark(level), joined(' · ', joined(' ', capitalised(kind), name), levelWords[level])),
    element('p', 'headline', headline),
    ...facts.map((fact) => sentence('fact', fact)),
    output(section.output),
    ...remedies.map((remedy) => sentence('remedy', remedy)));
}

// explain asks about one thing. It gives the sections or, if the controller refuses, why.
export async function explain(subject) {
  try {
    return await get('explain', subject);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { refusal: element('article', 'section', sentence('', capitalised(error.message).replace(/(?<![.?])$/, '.'))) };
  }
}
