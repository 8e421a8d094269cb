import { address, get } from "./api.js";
import { comparePage } from "./pages/compare.js";
import { followPage } from "./pages/follow.js";
import { livePage } from "./pages/live.js";
import { playPage } from "./pages/play.js";
import { replayPage } from "./pages/replay.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { trainingPage } from "./pages/training.js";
import { route } from "./router.js";
import { keepPlayAlive } from "./seat.js";
import { themeSwitch } from "./theme.js";

const pages = {
  runs: runsPage,
  run: runPage,
  replay: replayPage,
  compare: comparePage,
  play: playPage,
  live: livePage,
  follow: followPage,
  training: trainingPage,
};

themeSwitch(document.getElementById("theme"));
keepPlayAlive();
route(pages, { served: true, get, address });
