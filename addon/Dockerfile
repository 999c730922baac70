# Its context is the repository's root, or the folder that `cargo xtask addon` makes.
# Scripts are given to sh, since a copy by Samba may lose their permissions.

FROM rust:1.95-slim-trixie AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
COPY xtask/Cargo.toml xtask/
COPY xtask/src xtask/src
RUN CARGO_PROFILE_RELEASE_STRIP=true cargo build --release --locked --bin brain

FROM node:22-trixie AS programs
COPY --from=mambaorg/micromamba:2.3.3 /bin/micromamba /usr/local/bin/
COPY addon/image/fetch.sh /
RUN sh /fetch.sh /fetched

# The tests carry out the lines of this stage in a debootstrap root.
FROM debian:trixie-slim
COPY --from=programs /fetched /
COPY addon/image /usr/share/brain
RUN sh /usr/share/brain/setup.sh
COPY addon/custom_components /usr/share/brain/custom_components
COPY --from=build /source/target/release/brain /usr/local/bin/brain
ENV BRAIN_STATE=/data
ARG BUILD_VERSION BUILD_ARCH
LABEL io.hass.type="app" io.hass.version="${BUILD_VERSION}" io.hass.arch="${BUILD_ARCH}"
CMD ["sh", "/usr/share/brain/start.sh"]
