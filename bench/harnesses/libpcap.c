// Compiles and optimises the input as a packet filter for Ethernet.

#include <arpa/inet.h>
#include <netdb.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "pcap/pcap.h"

// libpcap also parses IPv6 literals with getaddrinfo, so those succeed. Every name is unknown.
int stub_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                     struct addrinfo **result) {
  struct in6_addr literal;
  if (!host || inet_pton(AF_INET6, host, &literal) != 1) return EAI_NONAME;
  struct {
    struct addrinfo info;
    struct sockaddr_in6 address;
  } *answer = calloc(1, sizeof *answer);
  if (!answer) return EAI_MEMORY;
  answer->address.sin6_family = AF_INET6;
  answer->address.sin6_addr = literal;
  answer->info.ai_family = AF_INET6;
  answer->info.ai_addr = (struct sockaddr *)&answer->address;
  answer->info.ai_addrlen = sizeof answer->address;
  *result = &answer->info;
  return 0;
}

void stub_freeaddrinfo(struct addrinfo *answer) { free(answer); }

struct hostent *stub_gethostbyname(const char *name) { return NULL; }

int stub_getnetbyname_r(const char *name, struct netent *entry, char *buffer, size_t size,
                        struct netent **result, int *error) {
  *result = NULL;
  return 0;
}

int stub_getprotobyname_r(const char *name, struct protoent *entry, char *buffer, size_t size,
                          struct protoent **result) {
  *result = NULL;
  return 0;
}

struct ether_addr;
int stub_ether_hostton(const char *name, struct ether_addr *address) { return -1; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *filter = malloc(size + 1);
  memcpy(filter, data, size);
  filter[size] = '\0';
  pcap_t *handle = pcap_open_dead(DLT_EN10MB, 65535);
  struct bpf_program program;
  if (pcap_compile(handle, &program, filter, 1, 0xffffff00) == 0) pcap_freecode(&program);
  pcap_close(handle);
  free(filter);
  return 0;
}
