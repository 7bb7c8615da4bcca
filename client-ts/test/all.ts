/** Every test, in one process. */

import "./ai.test.js";
import "./binding.test.js";
import "./client.test.js";
import "./guard.test.js";
