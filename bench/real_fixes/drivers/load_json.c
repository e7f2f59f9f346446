// Loads each named file, and prints how many members its object has.
#include <jansson.h>

int main(int argc, char **argv)
{
    json_object_seed(1);
    for (int i = 1; i < argc; i++) {
        json_t *object = json_load_file(argv[i], 0, NULL);
        if (!object)
            return 1;
        printf("%zu\n", json_object_size(object));
        json_decref(object);
    }
    return 0;
}
