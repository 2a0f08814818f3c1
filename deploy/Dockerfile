# From the repository's root: docker build -f deploy/Dockerfile -t viewtally .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/viewtally/viewtally/internal/version.release=$VERSION" \
      -o /out/ ./cmd/viewtally ./cmd/viewtally-agent \
 && mkdir -p /state/viewtally/hub /state/viewtally/agent

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /usr/bin/
# A new volume takes its owner from the folder that it is mounted on.
COPY --from=build --chown=65532:65532 /state/viewtally /var/lib/viewtally
# This puts the default data folders where the packages have them.
ENV XDG_STATE_HOME=/var/lib
USER 65532:65532
EXPOSE 4222
ENTRYPOINT ["viewtally"]
CMD ["hub", "--listen", "0.0.0.0:4222"]
