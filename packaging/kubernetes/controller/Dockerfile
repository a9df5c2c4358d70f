# The controller. From the top of a clone:
#
#   docker build -f packaging/kubernetes/controller/Dockerfile -t REGISTRY/hpcpool .
FROM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w' -o /hpcpool ./cmd/hpcpool

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /hpcpool /usr/bin/hpcpool
# They give the account and its group a name.
COPY packaging/kubernetes/controller/passwd packaging/kubernetes/controller/group /etc/
USER 65532:65532
ENTRYPOINT ["/usr/bin/hpcpool"]
