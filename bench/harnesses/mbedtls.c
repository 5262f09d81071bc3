// Offers the input to Mbed TLS as an X.509 certificate, a revocation list and a signing request.

#include <stdint.h>

#include "mbedtls/x509_crl.h"
#include "mbedtls/x509_crt.h"
#include "mbedtls/x509_csr.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static char text[4096];
  mbedtls_x509_crt certificate;
  mbedtls_x509_crt_init(&certificate);
  if (!mbedtls_x509_crt_parse_der(&certificate, data, size))
    mbedtls_x509_crt_info(text, sizeof text, "", &certificate);
  mbedtls_x509_crt_free(&certificate);

  mbedtls_x509_crl list;
  mbedtls_x509_crl_init(&list);
  if (!mbedtls_x509_crl_parse_der(&list, data, size))
    mbedtls_x509_crl_info(text, sizeof text, "", &list);
  mbedtls_x509_crl_free(&list);

  mbedtls_x509_csr request;
  mbedtls_x509_csr_init(&request);
  if (!mbedtls_x509_csr_parse_der(&request, data, size))
    mbedtls_x509_csr_info(text, sizeof text, "", &request);
  mbedtls_x509_csr_free(&request);
  return 0;
}
