name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  installs:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - name: Check that the tag is the add-on's version
        run: 'grep -qx "version: \"${GITHUB_REF_NAME#v}\"" addon/config.yaml'
      - run: cargo xtask installs

  build:
    needs: [ci, installs]
    strategy:
      matrix:
        # The older system, so that the program runs with an older C library too.
        include:
          - {arch: amd64, runner: ubuntu-22.04}
          - {arch: aarch64, runner: ubuntu-22.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
      - name: Build the program, with its man pages and its unit
        run: |
          CARGO_PROFILE_RELEASE_STRIP=true cargo build --release --locked --bin brain
          target/release/brain man --into package/man1
          cp target/release/brain LICENSE addon/standalone/brain.service package
          tar -czf "brain-$GITHUB_REF_NAME-linux-$ARCH.tar.gz" -C package .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: brain-*.tar.gz
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build the image
        run: |
          version=${GITHUB_REF_NAME#v}
          docker buildx build --push --file addon/Dockerfile \
            --build-arg "BUILD_VERSION=$version" --build-arg "BUILD_ARCH=$ARCH" \
            --tag "ghcr.io/${GITHUB_REPOSITORY,,}:$version-$ARCH" .

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Give both images one name
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-aarch64"
      # Only a name that this repository owns is ever written there.
      - name: Point the add-on at the image, the first time
        run: |
          grep -q '^image:' addon/config.yaml && exit
          sed -i "/^arch:/a image: ghcr.io/${GITHUB_REPOSITORY,,}" addon/config.yaml
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          git commit -m "Point the add-on at its image" addon/config.yaml
          git push
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish the programs
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum brain-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes brain-*.tar.gz SHA256SUMS
