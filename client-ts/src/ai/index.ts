export type { Note, Waiting } from "./answers.js";
export { type Resumed, resume } from "./resume.js";
export { guardedTool, type ToolCallOptions, type ToolGuardOptions } from "./tool.js";
