const timeLimit = 8000;

// The page's own path keeps a proxy's prefix. Its login, which fetch refuses, is left out.
const base = location.origin + location.pathname;

// Refusal is an answer that is not a success, as opposed to no answer.
export class Refusal extends Error {
  constructor(status, message) {
    super(message ?? `HTTP status ${status}`);
    this.status = status;
  }
}

export async function get(route, parameters = {}) {
  const url = new URL(`api/v1/${route}`, base);
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== '') url.searchParams.set(name, value);
  }
  const reply = await fetch(url, { cache: 'no-store', signal: AbortSignal.timeout(timeLimit) });
  if (reply.ok) return reply.json();
  // A proxy's error page is not JSON.
  const body = await reply.json().catch(() => null);
  throw new Refusal(reply.status, body?.error);
}
