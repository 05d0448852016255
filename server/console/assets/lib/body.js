// Turns a message's bytes into text to show.

const maxShownCharacters = 100_000;
const maxDumpedBytes = 512;
const maxIndent = 20;

const jsonToken = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g;

function isJSON(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

// Works on the tokens as they were sent. Printing the parsed value would round long numbers, such as IDs.
function indentJSON(text) {
  let depth = 0;
  const newLine = (step) => `\n${"  ".repeat(Math.min((depth += step), maxIndent))}`;
  const spaced = (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    return token === ":" ? ": " : token;
  };
  return text.match(jsonToken).map(spaced).join("");
}

function hexDump(bytes) {
  const hex = (value, width) => value.toString(16).padStart(width, "0");
  const lines = [];
  for (let offset = 0; offset < bytes.length; offset += 16) {
    const row = [...bytes.subarray(offset, offset + 16)];
    const letters = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : ".")).join("");
    lines.push(
      `${hex(offset, 4)}  ${row
        .map((byte) => hex(byte, 2))
        .join(" ")
        .padEnd(47)}  ${letters}`,
    );
  }
  return lines.join("\n");
}

function decode(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}

/** Returns {kind, text, cut}: indented JSON, plain text or a hex dump, and whether that is only the start. */
export function readableBody(bytes) {
  const text = decode(bytes);
  if (text === null)
    return { kind: "binary", text: hexDump(bytes.subarray(0, maxDumpedBytes)), cut: bytes.length > maxDumpedBytes };
  if (text.length > maxShownCharacters) return { kind: "text", text: text.slice(0, maxShownCharacters), cut: true };
  return isJSON(text) ? { kind: "JSON", text: indentJSON(text), cut: false } : { kind: "text", text, cut: false };
}
