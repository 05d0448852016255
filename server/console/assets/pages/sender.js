// The one page of a sender's token, which may send but read no message.

import { send, sendFields } from "../forms/send.js";
import { viewer } from "../lib/viewer.js";
import { form } from "../ui/form.js";
import { card, heading } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

async function submit(values) {
  const { id, status } = await send(values);
  toast(`Message ${id} is ${status}`);
}

export function senderPage() {
  const names = viewer.messages?.join(", ") ?? "any name";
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
