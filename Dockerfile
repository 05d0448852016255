FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/jmsg ./cmd/jmsg

# Alpine brings the public certificate authorities, and wget for the health check.
FROM alpine:3.22
RUN adduser -D -H -u 10001 jmsg && mkdir /data && chown jmsg /data
COPY --from=build /out/jmsg /usr/local/bin/jmsg
USER 10001
# A node that listens beyond loopback starts only with JMSG_ADMIN_TOKEN set.
ENV JMSG_LISTEN=0.0.0.0:7480 JMSG_DATA_DIR=/data
VOLUME /data
EXPOSE 7480
HEALTHCHECK --interval=5s --timeout=3s --start-period=60s \
  CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:7480/readyz"]
ENTRYPOINT ["jmsg"]
CMD ["serve"]
