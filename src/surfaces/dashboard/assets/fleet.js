import { h } from "./dom.js";
import { count } from "./format.js";
import { actionButton, actionForm, field } from "./forms.js";
import { empty, figure, heading, outLink, pill, section } from "./parts.js";

/** @type {View<never>} */
export const fleet = {
  view({ fleet: { role, instances } }) {
    const live = instances.filter(({ state }) => state === "live").length;
    return h(
      "div.screen",
      {},
      heading("Fleet", `${live} of ${count(instances.length, "instance")} live`),
      h(
        "ul.members",
        {},
        instances.map((member, index) => card(member, index === 0)),
      ),
      role === "manager"
        ? section("Register an instance", null, registration())
        : h("div.card", {}, alone()),
    );
  },
};

/** @param {Member} member @param {boolean} isOwn */
function card({ name, url, state, version, mode, managedCount, sessionCount, detail }, isOwn) {
  const isLive = state === "live";
  const removal = { path: "/instances/unregister", body: { name }, done: "Unregistered." };
  return h(
    "li.card.member",
    { "data-key": name },
    h("div.line", {}, h("h2", {}, name || "Unnamed"), pill(state, isLive ? "good" : "bad")),
    outLink(url, url),
    isLive
      ? h(
          "div.figures",
          {},
          figure(managedCount, "managed"),
          figure(sessionCount, "sessions"),
          figure(mode, "scope"),
          figure(version, "version"),
        )
      : h("p.prose", {}, detail),
    isOwn
      ? h("p.note", {}, "This instance")
      : actionButton("Unregister", removal, {
          warning: `Unregister ${name}? Its agents keep running.`,
        }),
  );
}

function alone() {
  return empty(
    "One view of several machines",
    "Set ",
    h("code", {}, "instance.role: manager"),
    " in the config, then register the others here.",
  );
}

function registration() {
  return actionForm(
    { key: "register", path: "/instances/register", done: "Registered.", label: "Register" },
    (fields) => fields,
    field("Name", { name: "name", required: true, placeholder: "ci" }),
    field("URL", {
      name: "url",
      type: "url",
      required: true,
      placeholder: "http://127.0.0.1:4115",
    }),
    field("Variable with its token", {
      name: "tokenEnv",
      placeholder: "optional, set in the env file",
    }),
  );
}
