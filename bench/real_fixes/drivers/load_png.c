// Decodes each named image, and prints its last pixel.
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#include <stb_image.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        int width, height, channels;
        unsigned char *pixels = stbi_load(argv[i], &width, &height, &channels, 0);
        if (!pixels)
            return 1;
        printf("%d\n", pixels[width * height * channels - 1]);
        stbi_image_free(pixels);
    }
    return 0;
}
