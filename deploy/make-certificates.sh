#!/bin/sh
# Make a certificate authority for one cluster, and one certificate with its key for all members.
# Dask trusts whatever the authority signed, so the authority's key is thrown away.
set -eu
folder=${1:?usage: make-certificates.sh NEW_FOLDER}
umask 077
mkdir "$folder"
cd "$folder"

printf '%s\n' 'keyUsage=critical,digitalSignature' 'extendedKeyUsage=serverAuth,clientAuth' \
    'authorityKeyIdentifier=keyid' > member.ext
openssl ecparam -name prime256v1 -genkey -noout -out ca.key
openssl ecparam -name prime256v1 -genkey -noout -out member.key
openssl req -x509 -new -key ca.key -days 365 -subj /CN=metadask-ca \
    -addext keyUsage=critical,keyCertSign -out ca.pem
openssl req -new -key member.key -subj /CN=metadask |
    openssl x509 -req -CA ca.pem -CAkey ca.key -set_serial 1 -days 365 -extfile member.ext \
        -out member.pem
cat member.key >> member.pem
rm ca.key member.key member.ext
# The folder keeps other users out. A container gets just the files, under another user's id.
chmod 644 ca.pem member.pem
