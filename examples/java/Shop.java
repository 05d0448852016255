import com.sun.net.httpserver.*;
import java.io.IOException;
import java.net.*;
import java.net.http.*;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.sql.*;
import java.time.Duration;
import java.util.*;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** A service that sends through the outbox, takes signed deliveries, and works on tasks. docs/examples.md runs it. */
public class Shop {
    static final HttpClient http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    public static void main(String[] args) throws Exception {
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(env("PORT", "3000"))), 0);
        server.createContext("/orders", exchange -> serve(exchange, body -> placeOrder()));
        server.createContext("/hook", exchange -> serve(exchange, body -> isSigned(exchange.getRequestHeaders(), body) ? ship(body) : 401));
        server.start();
        while (true) {
            try {
                var task = post(env("JMSG_URL", "http://127.0.0.1:7480") + "/v1/tasks/claim", "{\"missions\": [\"invoice\"], \"wait\": 10}");
                if (!task.isEmpty()) post(field(task, "endMissionUrl"), printInvoice(task));
            } catch (IOException e) { // a task that was in hand goes to another worker when its hold ends
                System.err.println(e);
                Thread.sleep(1000);
            }
        }
    }

    /** The order and its message are committed together, or not at all. */
    static int placeOrder() throws SQLException {
        try (var db = DriverManager.getConnection(env("DATABASE_URL", "")); var sql = db.createStatement()) {
            db.setAutoCommit(false);
            sql.execute("INSERT INTO orders () VALUES ()");
            sql.execute("INSERT INTO jmsg_outbox (name, body) VALUES ('order.paid', JSON_OBJECT('order', LAST_INSERT_ID()))");
            db.commit();
            return 201;
        }
    }

    /** A delivery can come twice, which does no harm here. */
    static int ship(byte[] message) throws SQLException {
        try (var db = DriverManager.getConnection(env("DATABASE_URL", "")); var sql = db.prepareStatement("UPDATE orders SET shipped = TRUE WHERE id = ?")) {
            sql.setLong(1, Long.parseLong(field(new String(message, StandardCharsets.UTF_8), "order")));
            sql.execute();
            return 204;
        }
    }

    static boolean isSigned(Headers headers, byte[] body) throws Exception {
        String id = headers.getFirst("webhook-id"), time = headers.getFirst("webhook-timestamp"), given = headers.getFirst("webhook-signature");
        if (id == null || time == null || given == null || !time.matches("\\d{1,12}")) return false;
        var mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(Base64.getDecoder().decode(env("SECRET", "").replace("whsec_", "")), "HmacSHA256"));
        mac.update((id + "." + time + ".").getBytes(StandardCharsets.UTF_8));
        var expected = ("v1," + Base64.getEncoder().encodeToString(mac.doFinal(body))).getBytes();
        return Math.abs(System.currentTimeMillis() / 1000 - Long.parseLong(time)) <= 300
            && Arrays.stream(given.split(" ")).anyMatch(signature -> MessageDigest.isEqual(signature.getBytes(), expected));
    }

    /** Returns the report of the task's end. Each report of progress renews the hold, so they go on during a pause. */
    static String printInvoice(String task) throws IOException, InterruptedException {
        var pages = field(task, "pages").matches("\\d{1,6}") ? Integer.parseInt(field(task, "pages")) : 1;
        var paused = false; // the first answer says if it is to start paused
        for (var page = 0; page < pages; ) {
            Thread.sleep(200);
            if (!paused) page++;
            var answer = post(field(task, "progressMissionUrl"), "{\"percent\": " + 100 * page / pages + ", \"paused\": " + paused + "}");
            if (field(answer, "cancelWanted").equals("true")) return "{\"state\": \"cancelled\"}";
            paused = field(answer, "pauseWanted").equals("true");
        }
        return "{\"result\": {\"pages\": " + pages + "}}";
    }

    static String post(String url, String json) throws IOException, InterruptedException {
        var request = HttpRequest.newBuilder(URI.create(url)).timeout(Duration.ofSeconds(20)).header("Authorization", "Bearer " + env("JMSG_TOKEN", "none"));
        var answer = http.send(request.POST(HttpRequest.BodyPublishers.ofString(json)).build(), HttpResponse.BodyHandlers.ofString());
        if (answer.statusCode() >= 300) throw new IOException(answer.statusCode() + " " + answer.body());
        return answer.body();
    }

    /** The first plain value of that name. The JDK has no JSON parser: use yours. */
    static String field(String json, String name) {
        var match = Pattern.compile("\"" + name + "\":\\s*\"?([^\",}]*)").matcher(json);
        return match.find() ? match.group(1) : "";
    }

    interface Route { int status(byte[] body) throws Exception; }

    static void serve(HttpExchange exchange, Route route) throws IOException {
        var status = 500; // jmsg tries a delivery again
        try {
            status = exchange.getRequestMethod().equals("POST") ? route.status(exchange.getRequestBody().readNBytes(1 << 20)) : 405;
        } catch (Exception e) {
            System.err.println(e);
        }
        exchange.sendResponseHeaders(status, -1);
        exchange.close();
    }

    static String env(String name, String otherwise) { return System.getenv().getOrDefault(name, otherwise); }
}
