// The console's sections: their links, their shortcuts, who sees them, and their pages.

import { isAdmin, mayRead, seesAllTeams } from "./lib/viewer.js";
import { auditPage } from "./pages/audit.js";
import { consumerPage } from "./pages/consumer.js";
import { consumersPage } from "./pages/consumers.js";
import { deadPage } from "./pages/dead.js";
import { messagePage } from "./pages/message.js";
import { messagesPage } from "./pages/messages.js";
import { overviewPage } from "./pages/overview.js";
import { queuesPage } from "./pages/queues.js";
import { schedulesPage } from "./pages/schedules.js";
import { searchPage } from "./pages/search.js";
import { senderPage } from "./pages/sender.js";
import { taskPage } from "./pages/task.js";
import { tasksPage } from "./pages/tasks.js";
import { tokensPage } from "./pages/tokens.js";
import { card, empty, link, toneOf } from "./ui/parts.js";

const troubledCount = (status) => status.consumers.filter(({ condition }) => toneOf(condition) === "bad").length;

// list(query) makes the section's page, and item(id, query) that of one thing in it. alarm(status) is a count to show.
const sections = [
  { name: "", label: "Overview", icon: "overview", key: "o", list: overviewPage },
  { name: "search", label: "Search", icon: "search", key: "s", list: searchPage, item: messagePage },
  { name: "dead", label: "Dead", icon: "dead", key: "d", list: deadPage, alarm: ({ deadCount }) => deadCount },
  { name: "tasks", label: "Tasks", icon: "tasks", key: "t", list: tasksPage, item: taskPage },
  { name: "messages", label: "Messages", icon: "messages", key: "m", list: messagesPage, group: "Configuration" },
  {
    name: "consumers",
    label: "Consumers",
    icon: "consumers",
    key: "c",
    list: consumersPage,
    item: consumerPage,
    alarm: troubledCount,
  },
  { name: "schedules", label: "Schedules", icon: "schedules", key: "r", list: schedulesPage },
  { name: "queues", label: "Queues", icon: "queues", key: "q", list: queuesPage, openTo: seesAllTeams },
  { name: "audit", label: "Audit log", icon: "audit", key: "a", list: auditPage, group: "Access" },
  { name: "tokens", label: "Tokens", icon: "tokens", key: "k", list: tokensPage, openTo: isAdmin },
];

const senderSections = [{ name: "", label: "Send", icon: "send", key: "s", list: senderPage }];

/** The sections that the viewer's role may open. */
export const openSections = () =>
  mayRead() ? sections.filter(({ openTo }) => openTo?.() ?? true) : senderSections;

const missingPage = {
  title: "No such page",
  render: () =>
    card(
      "",
      empty(
        "search",
        "No such page",
        "The link is wrong, or your role may not open it.",
        link("#/", "Go to the start"),
      ),
    ),
};

export function pageAt({ section, id, query }) {
  const found = openSections().find(({ name }) => name === section);
  return (id ? found?.item?.(id, query) : found?.list(query)) ?? missingPage;
}
