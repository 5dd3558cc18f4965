// Loads the figures, one request at a time, and draws them.

import { showDetail } from "./detail.js";
import { keepingFocus } from "./elements.js";
import { showIncidents, showTree } from "./feeds.js";
import { addSample, showOverview } from "./overview.js";
import { ask, RequestError } from "./server.js";
import { snapshot, takeSnapshot } from "./snapshot.js";
import { connection, showFailure, showStatus } from "./status.js";
import { showSearch, showTable } from "./table.js";
import { amendView, firstView, lastOffset, pageSize, view } from "./view.js";

const usualPause = 1000;
const longestPause = 10000;

let nextLoad = 0;
let isOutdated = false;

function draw() {
  const { state } = snapshot;
  showSearch();
  showStatus();
  if (state) {
    for (const showPart of [showOverview, showTable, showDetail, showTree, showIncidents]) {
      keepingFocus(() => showPart(state));
    }
  }
}

/** @param {State} state @param {typeof view} asked */
function accept(state, asked) {
  const last = lastOffset(state.matching);
  if (Number(asked.offset) <= last) {
    addSample(state);
    takeSnapshot(state, asked);
  } else if (!isOutdated) {
    // The rows of this page are gone.
    amendView({ offset: String(last) });
    isOutdated = true;
  }
}

async function load() {
  const asked = { ...view };
  try {
    const text = await ask("api/state", { ...asked, limit: String(pageSize) });

    // A slow answer is followed by a long pause, to spare the program.
    const took = Date.now() - connection.waitingSince;
    connection.pause = Math.min(Math.max(usualPause, 20 * took), longestPause);
    connection.failure = "";
    if (!snapshot.isFrozen) {
      accept(JSON.parse(text), asked);
    }
  } catch (failure) {
    connection.pause = usualPause;
    connection.failure = failure instanceof Error ? failure.message : String(failure);
    if (failure instanceof RequestError && failure.status === 400 && !isOutdated) {
      // The view came from an address that somebody has edited, and would never be accepted.
      showFailure(failure.message);
      amendView(firstView);
    }
  }
}

/** Loads now, or else after the load that is under way. Does nothing while frozen or hidden. */
function keepLoading() {
  clearTimeout(nextLoad);
  isOutdated = connection.waitingSince !== 0;
  if (isOutdated || snapshot.isFrozen || document.hidden) {
    return;
  }
  connection.waitingSince = Date.now();
  load().then(() => {
    connection.waitingSince = 0;
    nextLoad = setTimeout(keepLoading, isOutdated ? 0 : connection.pause);
    draw();
  });
}

/** Draws what is known, and asks for what is new. */
export function refresh() {
  keepLoading();
  draw();
}
