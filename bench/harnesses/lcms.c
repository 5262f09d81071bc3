// Offers the input to Little CMS as IT8 measurement data, then as an ICC profile.

#include <stdint.h>
#include <stdio.h>

#include "lcms2.h"

// IT8 has an .INCLUDE directive.
FILE *stub_fopen(const char *path, const char *mode) { return NULL; }

static void read_it8(const uint8_t *data, cmsUInt32Number size) {
  cmsHANDLE sheet = cmsIT8LoadFromMem(NULL, data, size);
  if (sheet) cmsIT8Free(sheet);
}

static void convert_to_srgb(cmsHPROFILE profile) {
  cmsHPROFILE srgb = cmsCreate_sRGBProfile();
  cmsUInt32Number format = cmsFormatterForColorspaceOfProfile(profile, 1, FALSE);
  // Optimising a transform samples a whole colour cube, which would dwarf everything else.
  cmsHTRANSFORM transform =
      cmsCreateTransform(profile, format, srgb, TYPE_RGB_8, INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE);
  if (transform) {
    uint8_t in[cmsMAXCHANNELS] = {200, 100, 50, 25}, out[3];
    cmsDoTransform(transform, in, out, 1);
    cmsDeleteTransform(transform);
  }
  cmsCloseProfile(srgb);
}

static void read_icc(const uint8_t *data, cmsUInt32Number size) {
  cmsHPROFILE profile = cmsOpenProfileFromMem(data, size);
  if (!profile) return;
  for (cmsInt32Number tag = 0; tag < cmsGetTagCount(profile); tag++)
    cmsReadTag(profile, cmsGetTagSignature(profile, (cmsUInt32Number)tag));
  convert_to_srgb(profile);
  cmsCloseProfile(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) // the IT8 loader asserts that there is data
    return 0;
  read_it8(data, (cmsUInt32Number)size);
  read_icc(data, (cmsUInt32Number)size);
  return 0;
}
