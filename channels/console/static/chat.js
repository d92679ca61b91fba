import { complain, post } from "./api.js";
import { h } from "./dom.js";
import { bubble } from "./pages.js";

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const whole = (rest + read.value).split("\n");
    rest = whole.pop();
    yield* whole.map((line) => JSON.parse(line));
  }
}

export function chat({ history }) {
  const thread = h(".thread", null, history.flatMap((exchange) => exchange.messages.map(bubble)));
  const input = h("textarea", { placeholder: "A message, or /help", rows: 2, ariaLabel: "Message" });

  async function send(text) {
    if (!text.trim()) return;
    const reply = bubble({ role: "assistant", text: "…" });
    thread.append(bubble({ role: "user", text }), reply);
    try {
      for await (const line of lines(await post("chat", { text }))) {
        reply.textContent = [line.text, line.activity && `Running ${line.activity}…`].filter(Boolean).join("\n\n") || "…";
        reply.scrollIntoView({ block: "nearest" });
      }
    } catch (error) {
      complain(error);
      input.value ||= text;
    }
  }

  function submit() {
    const text = input.value;
    input.value = "";
    send(text);
  }

  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit();
  };
  const buttons = [h("button.main", { onclick: submit }, "Send"), h("button", { onclick: () => send("/stop") }, "Stop")];
  return [h("h1", null, "Chat"), thread, h(".composer", null, input, buttons)];
}
