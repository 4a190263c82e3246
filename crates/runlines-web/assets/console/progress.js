// Plans, and what tools and subagents are doing.
import { byId, element, line, note, show, unmasked } from "./dom.js";
import { view } from "./view.js";

const MOST_CALLS = 30;
const STARTS_PLAN = "workflow_execute";

const works = () => view.entries.flatMap((entry) => entry.work ?? []);
const runningPlans = () => view.chat.plans.filter((plan) => plan.status === "running");

/** A step's subagent has the step's id for its name. */
export function askerOf({ subagent }) {
  if (!subagent) return "The agent";
  const step = runningPlans().flatMap((plan) => plan.steps).find((step) => step.id === subagent);
  return unmasked(step ? `The step “${step.title}”` : `The subagent “${subagent}”`);
}

function row(work, name = work.name, isSubagent = false) {
  return element("li", {}, line(unmasked(name), work.status), note(work.note), partsOf(work, isSubagent));
}

/** The subagents that a call started, or the calls that a subagent made. */
export function partsOf({ name, parts }, isSubagent = false) {
  const part = (work) => (isSubagent ? row(work) : row(work, `${name === STARTS_PLAN ? "Step" : "Subagent"} ${work.name}`, true));
  return parts && element("ul", { className: "rows parts" }, ...parts.map(part));
}

function planCard({ task, status, steps }) {
  const planners = status === "running" ? works().filter((work) => work.name === STARTS_PLAN).slice(-1) : [];
  const waiting = planners.flatMap((work) => work.parts ?? []).filter((part) => part.status === "waiting");
  const statusOf = (step) => {
    if (waiting.some((part) => part.name === step.id)) return "waiting";
    return step.status === "skipped" && step.started_at ? "cancelled" : step.status;
  };
  const titleOf = (id) => steps.find((step) => step.id === id)?.title ?? id;
  const item = (step) => {
    const after = step.depends_on.length ? `After: ${step.depends_on.map(titleOf).join(", ")}` : "";
    const name = step.title === step.id ? step.id : `${step.title} (${step.id})`;
    return element("li", {}, line(name, statusOf(step)), note(step.error ?? after));
  };
  const completed = steps.filter((step) => step.status === "completed").length;
  const bar = element("progress", { max: steps.length, value: completed, ariaLabel: "Completed steps" });
  const head = line(task, planners[0]?.status === "waiting" ? "waiting" : status);
  const count = note(`${completed} of ${steps.length} completed`);
  return element("div", { className: "plan" }, head, bar, count, element("ol", {}, ...steps.map(item)));
}

export function showProgress() {
  show(byId("plans"), (view.chat?.plans ?? []).toReversed().map(planCard));
  const calls = works();
  const more = calls.length > MOST_CALLS ? [element("li", {}, note("Earlier calls are in the conversation."))] : [];
  show(byId("activity"), [...calls.slice(-MOST_CALLS).reverse().map((work) => row(work)), ...more]);
}
