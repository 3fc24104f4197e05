int first();

int main() { return first(); }
