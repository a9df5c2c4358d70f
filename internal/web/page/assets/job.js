// Why a job is queued.
import { byId, fill } from './dom.js';
import { article, explain } from './section.js';
import { view } from './view.js';

const answer = byId('job-answer');

export const clearJob = () => fill(answer, []);

export async function updateJob() {
  const { job } = view;
  if (!job) return;
  // The banner tells of a controller that does not answer.
  const told = await explain({ job }).catch(() => null);
  if (told && job === view.job) fill(answer, told.sections?.map(article) ?? [told.refusal]);
}
