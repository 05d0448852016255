// A service that sends through the outbox, takes signed deliveries, and works on tasks. docs/examples.md runs it.

const { createHmac, timingSafeEqual } = require("node:crypto");
const { createServer } = require("node:http");
const { buffer } = require("node:stream/consumers");
const { setTimeout: sleep } = require("node:timers/promises");
const { promisify } = require("node:util");

const { DATABASE_URL, SECRET, JMSG_URL = "http://127.0.0.1:7480", JMSG_TOKEN = "none", PORT = 3000 } = process.env;
const mysql = require(process.env.DRIVER ?? "mysql2");
const key = Buffer.from(SECRET.replace("whsec_", ""), "base64");

/** @param {...[string, unknown[]?]} statements to commit together, or not at all */
async function transact(...statements) {
  const db = mysql.createConnection(DATABASE_URL).on("error", console.error);
  try {
    for (const [sql, values] of [["BEGIN"], ...statements, ["COMMIT"]]) await promisify(db.query).call(db, sql, values);
  } finally {
    db.end(() => {}); // which rolls back what is not committed
  }
}

/** @type {(headers: import("node:http").IncomingHttpHeaders, body: Buffer) => boolean} */
function isSigned({ "webhook-id": id, "webhook-timestamp": time, "webhook-signature": given = "" }, body) {
  const expected = Buffer.from("v1," + createHmac("sha256", key).update(`${id}.${time}.`).update(body).digest("base64"));
  const matches = (signature) => signature.length === expected.length && timingSafeEqual(signature, expected);
  return Math.abs(Date.now() / 1000 - time) <= 300 && given.split(" ").some((text) => matches(Buffer.from(text)));
}

/** @type {(request: import("node:http").IncomingMessage) => Promise<number>} */
async function statusOf(request) {
  if (request.method !== "POST") return 405;
  if (request.url === "/orders") {
    await transact(
      ["INSERT INTO orders () VALUES ()"],
      ["INSERT INTO jmsg_outbox (name, body) VALUES ('order.paid', JSON_OBJECT('order', LAST_INSERT_ID()))"],
    );
    return 201;
  }
  if (request.url !== "/hook") return 404;
  if (!(request.headers["content-length"] <= 1 << 20)) return 413;
  const body = await buffer(request);
  if (!isSigned(request.headers, body)) return 401;
  // A delivery can come twice, which does no harm here.
  await transact(["UPDATE orders SET shipped = TRUE WHERE id = ?", [String(JSON.parse(body).order)]]);
  return 204;
}

/** @type {(url: string, body: object) => Promise<object | null>} */
async function post(url, body) {
  const headers = { Authorization: `Bearer ${JMSG_TOKEN}` };
  const answer = await fetch(url, { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(20_000) });
  if (!answer.ok) throw new Error(`${answer.status} ${await answer.text()}`);
  return answer.status === 204 ? null : answer.json();
}

/**
 * Returns the report of the task's end. Each report of progress renews the hold, so they go on during a pause.
 * @param {{stateParam: ?{pages?: number}, stateCallBack: {progressMissionUrl: string}, paused: boolean}} task
 */
async function printInvoice({ stateParam, stateCallBack, paused }) {
  const pages = stateParam?.pages ?? 1;
  for (let page = 0; page < pages; ) {
    await sleep(200);
    if (!paused) page++;
    const answer = await post(stateCallBack.progressMissionUrl, { percent: (100 * page) / pages, paused });
    if (answer.cancelWanted) return { state: "cancelled" };
    paused = answer.pauseWanted;
  }
  return { result: { pages } };
}

async function work() {
  for (;;) {
    try {
      const task = await post(`${JMSG_URL}/v1/tasks/claim`, { missions: ["invoice"], wait: 10 });
      if (task) await post(task.stateCallBack.endMissionUrl, await printInvoice(task));
    } catch (error) {
      console.error(error.message); // a task that was in hand goes to another worker when its hold ends
      await sleep(1000);
    }
  }
}

createServer(async (request, response) => {
  const status = await statusOf(request).catch(console.error);
  response.writeHead(status ?? 500).end(); // after a 500, jmsg tries a delivery again
}).listen(PORT, "127.0.0.1", work);
