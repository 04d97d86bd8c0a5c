/* Stands in for a program of Windows. Whatever its arguments, NAME.exe prints the file NAME.exe.txt. */
#include <stdio.h>
#include <windows.h>

int main(void)
{
    char path[MAX_PATH + 4], line[4096];
    GetModuleFileNameA(NULL, path, MAX_PATH);
    FILE *recorded = fopen(strcat(path, ".txt"), "r");
    if (!recorded) return 1;
    while (fgets(line, sizeof line, recorded)) fputs(line, stdout);
    return 0;
}
