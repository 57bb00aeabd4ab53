# Debian's etcd, for docker-compose.ha.yml. A base image that has etcd already is left as it is.
ARG ETCD_BASE_IMAGE=debian:bookworm-slim
FROM ${ETCD_BASE_IMAGE}
RUN command -v etcd || { apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends etcd-server \
  && rm -rf /var/lib/apt/lists/*; }
RUN install -d -o nobody -m 700 /data
USER nobody
ENV ETCD_DATA_DIR=/data
ENTRYPOINT ["etcd"]
