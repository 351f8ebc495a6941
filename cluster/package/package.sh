#!/usr/bin/env bash
# Makes a tarball and a .deb for this machine's release of Debian or Ubuntu.
#
#   cluster/package/package.sh BINARY FOLDER
#
# DEB_MAINTAINER is the package's "Name <address>".
set -euo pipefail
umask 022

readonly binary=${1:?usage: $0 BINARY FOLDER} output=${2:?usage: $0 BINARY FOLDER}
here=$(dirname "$0")
version=$("$binary" --version)
version=${version#tocsin }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
readonly name=tocsin-$version tree=$work/deb

# The packages of the shared libraries that the binary links.
libraries() (
    cd "$work"
    mkdir debian
    echo 'Source: tocsin' >debian/control
    dpkg-shlibdeps --warnings=0 -O "$name/bin/tocsin" | sed 's/^shlibs:Depends=//'
)

make_tarball() {
    "$here/install.sh" "$binary" "$work/$name"
    depends=$(libraries)
    printf '%s\n' "${depends//, /$'\n'}" tzdata >"$work/$name/share/doc/tocsin/LIBRARIES"
    tar -C "$work" --owner=0 --group=0 --sort=name -czf "$output/$name-linux-$(uname -m).tar.gz" "$name"
}

make_deb() {
    mkdir -p "$tree/DEBIAN"
    mv "$work/$name" "$tree/usr"
    local documents=$tree/usr/share/doc/tocsin
    mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"
    { cat "$documents/NOTICE" && printf '\nThe licence is in /usr/share/common-licenses/Apache-2.0.\n'; } \
        >"$documents/copyright"
    rm -r "$documents"/{LIBRARIES,LICENSE,NOTICE,examples}
    install -D -m 644 "$here/tocsin.service" "$tree/lib/systemd/system/tocsin.service"
    install -D -m 644 "$here/tocsin.yml" "$tree/etc/tocsin/tocsin.yml"
    install -m 755 "$here"/{postinst,prerm,postrm} "$tree/DEBIAN"
    echo /etc/tocsin/tocsin.yml >"$tree/DEBIAN/conffiles"
    (cd "$tree" && find lib usr -type f -exec md5sum {} +) >"$tree/DEBIAN/md5sums"
    cat >"$tree/DEBIAN/control" <<TEXT
Package: tocsin
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEB_MAINTAINER:-The Tocsin project <root@localhost>}
Installed-Size: $(du -sk "$tree" | cut -f 1)
Depends: $depends, ca-certificates, passwd, tzdata
Section: net
Priority: optional
Description: notification server that survives the loss of its own machines
 Servers, cron jobs and monitors publish messages to topics, and people get
 them on live streams and by push. Several nodes form a cluster with no leader
 and no outside database. The one program is also the client and the web app.
TEXT
    dpkg-deb --root-owner-group -Zxz -z3 --build "$tree" "$output" >/dev/null
}

mkdir -p "$output"
rm -f "$output"/tocsin_*.deb "$output"/tocsin-*.tar.gz
make_tarball
make_deb
ls -1sh "$output"/tocsin[_-]*
