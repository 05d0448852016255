// The one page of a sender's token, which may send but read no message.

import { send, sendFields } from "../forms/send.js";
import { actsAnywhereAs, teamsAs, viewer } from "../lib/viewer.js";
import { form } from "../ui/form.js";
import { card, heading } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

async function submit(values) {
  const { id, status } = await send(values);
  toast(`Message ${id} is ${status}`);
}

const workerPage = {
  title: "Worker",
  render: () => heading({ title: "Nothing to show", about: "This token only takes tasks. To see them, log in with a viewer's token." }),
};

export function senderPage() {
  if (!actsAnywhereAs("sender")) return workerPage;
  const ofTeams = teamsAs("sender").length > 0 ? ` of the team ${teamsAs("sender").join(" or ")}` : "";
  const names = (viewer.messages?.join(", ") ?? "any name") + ofTeams;
  return {
    title: "Send",
    render: () => [
      heading({
        title: "Send a message",
        about: `This token may send ${names}. To see the history, log in with a reader's token.`,
      }),
      card("", form({ content: sendFields(), label: "Send", submit })),
    ],
  };
}
