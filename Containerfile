# Keelson and the example operators, on Node.js. `keelson` is on the PATH, and the examples are in /opt/keelson/dist/examples.
# Build it in the folder of a global install of the package, or in a checkout after `npm ci`:
#   podman build -t localhost/keelson:latest .
ARG NODE_IMAGE=docker.io/library/node:22.23.3-bookworm-slim
FROM ${NODE_IMAGE}
WORKDIR /opt/keelson
COPY package.json LICENSE ./
COPY dist dist
# The one library that is not bundled.
COPY node_modules/openpgp/package.json node_modules/openpgp/LICENSE node_modules/openpgp/
COPY node_modules/openpgp/dist/node/openpgp.mjs node_modules/openpgp/dist/node/
RUN ln -s /opt/keelson/dist/keelson.js /usr/local/bin/keelson
# Left to itself, glibc raises this threshold, and then keeps some 20 MiB that reading a release has freed.
ENV MALLOC_TRIM_THRESHOLD_=131072
USER 65532
ENTRYPOINT ["keelson"]
