const interval = 1000;

// poll repeats the work while the tab is visible, never twice at once. It
// returns a function that asks for the next round now.
export function poll(work) {
  let timer;
  let running = false;
  let wanted = false;

  async function round() {
    clearTimeout(timer);
    wanted = running;
    if (running || document.hidden) return;
    running = true;
    try {
      await work();
    } finally {
      running = false;
      timer = setTimeout(round, wanted ? 0 : interval);
    }
  }

  document.addEventListener('visibilitychange', round);
  round();
  return round;
}
