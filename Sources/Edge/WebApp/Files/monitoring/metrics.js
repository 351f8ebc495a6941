import { now, root } from "../data/api.js";
import { picker, segments, snippet } from "../ui/controls.js";
import { h, render } from "../ui/dom.js";
import { byName } from "../ui/format.js";
import { emptyState, pageHead, remote, widePage } from "../ui/layout.js";
import { rulesSection } from "./rules.js";
import { seriesSection } from "./series.js";

/**
 * The minutes shown, and those in one point.
 * @type {Record<string, [number, number]>}
 */
const RANGES = { "1h": [60, 1], "6h": [360, 5], "24h": [1440, 15], "7d": [10_080, 120] };
const FIELD_LIMIT = 12;

/** @param {boolean} isForTeam */
function howToReport(isForTeam) {
  const place = isForTeam ? "on the team's page" : "under Settings";
  const line =
    `curl -H "Authorization: Token TOKEN" \\\n  -d 'APIHealth,host=api.example.com duration=0.12,outcome="ok"' \\\n  ${root}api/v2/write`;
  return emptyState(
    "chart",
    "See your API as its clients do",
    h("p", {}, `Make a token of scope metrics ${place}, and have your apps report how their requests went:`),
    snippet(line, "the curl line"),
  );
}

/** @param {import("../main.js").Context} context */
export function metricsPage(context) {
  const { account: { api }, signal } = context;
  const wish = { team: "", measurement: "", tag: "host", range: "1h" };
  /** @type {MeasurementOutline[]} */
  let outlines = [];

  async function load() {
    /** @type {Record<string, string>} */
    const owner = wish.team ? { team: wish.team } : {};
    outlines = await api.list("measurements", { query: owner });
    const outline = outlines.find(({ name }) => name === wish.measurement) ?? outlines.at(0);
    if (!outline) return undefined;
    const tag = !wish.tag || outline.tags.includes(wish.tag) ? wish.tag : outline.tags[0] ?? "";
    const [length, step] = RANGES[wish.range].map((minutes) => minutes * 60_000);
    const stop = Math.floor(now() / step) * step;
    const range = { start: stop - length, stop, step };
    const [from, to] = [range.start, stop + step].map((time) => new Date(time).toISOString());
    const query = { measurement: outline.name, groupBy: tag, start: from, stop: to, everySeconds: `${step / 1000}` };
    const fields = await Promise.all(
      outline.fields.slice(0, FIELD_LIMIT).map(async (field) => {
        return { field, series: (await api.get(`series?${new URLSearchParams({ ...owner, ...query, field })}`)).items };
      }),
    );
    return { outline, tag, range, fields };
  }

  /** @param {keyof typeof wish} name @returns {(value: string) => void} */
  const choose = (name) => (value) => {
    wish[name] = value;
    charts.reload();
  };

  const charts = remote(signal, load, (loaded) => {
    if (!loaded) return howToReport(Boolean(wish.team));
    const { outline, tag, range, fields } = loaded;
    return [
      h(
        "div",
        { class: "pickers" },
        picker("Measurement", outlines.map(({ name }) => [name]), outline.name, choose("measurement")),
        picker("By", [...outline.tags.map((name) => [name]), ["", "Nothing"]], tag, choose("tag")),
        segments("Time", Object.keys(RANGES).map((name) => [name, name]), wish.range, choose("range")),
      ),
      h("div", { class: "tiles large" }, fields.map(({ field, series }) => seriesSection(field, tag, series, range))),
    ];
  });
  const owners = h("div");
  // The charts say so when the server cannot be reached.
  api.list("teams").catch(() => []).then((teams) => {
    const choices = [["", "Your own"], ...byName(teams).map(({ id, name }) => [id, name])];
    render(owners, teams.length > 0 && picker("Whose", choices, wish.team, choose("team")));
  });
  return widePage(pageHead("Metrics", owners), charts.element, rulesSection(context, () => outlines));
}
