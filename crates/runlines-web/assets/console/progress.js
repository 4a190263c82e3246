// The right panel: plans, and what tools and subagents are doing.
import { badge, byId, element, note } from "./dom.js";

const MOST_ROWS = 30;
const plans = new Map();
/** The rows of what is under way, by id. */
const running = new Map();

const line = (name, status) =>
  element("div", { className: "line" }, element("span", {}, name), badge(status));

function planCard({ task, status, steps }) {
  const ended = steps.filter((step) => ["completed", "failed", "skipped"].includes(step.status));
  const bar = element("progress", { max: steps.length, value: ended.length });
  bar.ariaLabel = "Steps that have ended";
  const titleOf = (id) => steps.find((step) => step.id === id)?.title ?? id;
  const item = ({ title, status, depends_on, error }) => {
    const after = depends_on.length ? `After: ${depends_on.map(titleOf).join(", ")}` : "";
    return element("li", {}, line(title, status), note(error ?? after));
  };
  const list = element("ol", {}, ...steps.map(item));
  return element("div", { className: "plan" }, line(task, status), bar, list);
}

export function showPlan(plan) {
  plans.set(plan.plan_id, plan);
  byId("plans").replaceChildren(...[...plans.values()].reverse().map(planCard));
}

export function showStep({ plan_id, step }) {
  const plan = plans.get(plan_id);
  if (!plan) return;
  showPlan({ ...plan, steps: plan.steps.map((old) => (old.id === step.id ? step : old)) });
}

export function began(id, name, detail) {
  const row = element("div", {}, line(name, "running"), note(detail));
  running.set(id, row);
  byId("activity").prepend(row);
  byId("activity").children[MOST_ROWS]?.remove();
}

export function told(id, message) {
  running.get(id)?.querySelector("p")?.remove();
  running.get(id)?.append(note(message));
}

export function ended(id, status) {
  running.get(id)?.querySelector(".badge").replaceWith(badge(status));
  running.delete(id);
}

export function turnEnded() {
  for (const id of running.keys()) ended(id, "cut off");
}

export function clear() {
  plans.clear();
  running.clear();
  byId("plans").replaceChildren();
  byId("activity").replaceChildren();
}
